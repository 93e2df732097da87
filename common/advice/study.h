/* One process's local and remote samples, summed in the ways that tell the causes apart. */
#pragma once

#include "common/advice/partition.h"
#include "common/lookup/constraints.h"

/* What could be done about a sample's page. */
enum grip {
	GRIP_FREE,
	GRIP_BOUND,	  /* A policy or a cpuset keeps it off the node that used it. */
	GRIP_SHARED,	  /* Other processes map it too, or it is giant: only threads can move. */
	GRIP_INTERLEAVED, /* It is remote by design. */
	GRIP_KERNEL,
	GRIP_UNKNOWN, /* Its node is. */
	GRIPS
};

/* Nodes are indexes here. */
struct flow {
	uint32_t thread;
	int place, mem_node;
	enum grip grip;
	bool remote;
	double weight, square;
};

/* A thread, and the node that surely holds most of what it uses. */
struct berth {
	int tid, node;
	double cores;
};

struct study {
	const struct snapshot *snapshot;
	size_t process;
	const struct constraints *constraints; /* NULL if they are unknown. */

	VEC(struct flow) flows; /* By thread. */
	double total, remote, remote_by_grip[GRIPS];
	double cores; /* That it keeps busy. */
	int home;     /* The node on which it makes most accesses. */
	double home_share;
	int far;	   /* The node that serves most of its remote ones. */
	double far_share;  /* Of the accesses to its own memory, local ones too. */
	double far_remote; /* The weight of the remote ones. */
	double slow;	   /* The weight of those that nodes without CPUs serve. */
	double wandered;   /* The weight of the remote ones by threads that ran on several nodes. */

	VEC(struct berth) berths;
	double remote_if_berthed;

	struct visits visits;
	struct parts parts; /* Of the areas whose pages are free to move. */
};

void study_start(struct study *study, const struct snapshot *snapshot, size_t process,
		 const struct constraints *constraints);
void study_free(struct study *study);

/* Each of these is the weight that would be remote. */
double study_if_threads_moved(const struct study *study, int node);
/* `grips` is a mask, of the pages that move. */
double study_if_pages_moved(const struct study *study, int node, unsigned int grips);
double study_if_gathered(const struct study *study, int node);
/* Each part that is owned goes to its owner, as with --migrate. */
double study_if_migrated(const struct study *study, bool forced);
double study_if_interleaved(const struct study *study);

/* The node that serves most of the remote accesses with this grip, and its share of them. */
int study_server(const struct study *study, enum grip grip, double *share);
/* Whether a policy keeps a part from where --migrate would send it. */
bool study_is_bound(const struct study *study, const struct part *part);
/*
 * Of the accesses by all processes to the shared memory that this one uses most: the shares that
 * one node makes and that one serves, at most. Returns the node that serves them.
 */
int study_segment(const struct study *study, double *made, double *served);
