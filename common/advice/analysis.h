/* One process's local and remote samples, summed in the ways that tell the causes apart. */
#pragma once

#include "common/advice/partition.h"
#include "common/sys/constraints.h"

/* What could be done about a sample's page. */
enum mobility {
	MOBILITY_FREE,
	MOBILITY_BOUND,	 /* A policy or a cpuset keeps it off the node that used it. */
	MOBILITY_SHARED, /* Other processes map it too, or it is giant: only threads can move. */
	MOBILITY_INTERLEAVED, /* It is remote by design. */
	MOBILITY_KERNEL,
	MOBILITY_UNKNOWN, /* Its node is. */
	MOBILITY_COUNT
};

/* Nodes are indexes here. */
struct flow {
	uint32_t thread;
	int place, mem_node;
	enum mobility mobility;
	bool remote;
	double weight, square;
};

/* A thread, and the node that surely holds most of what it uses. */
struct thread_pin {
	int tid, node;
	double cores;
};

struct analysis {
	const struct snapshot *snapshot;
	size_t process;
	const struct constraints *constraints; /* NULL if they are unknown. */

	VEC(struct flow) flows; /* By thread. */
	double total, remote, remote_by_mobility[MOBILITY_COUNT];
	double cores; /* That it keeps busy. */
	int home;     /* The node on which it makes most accesses. */
	double home_share;
	int far;	   /* The node that serves most of its remote ones. */
	double far_share;  /* Of the accesses to its own memory, local ones too. */
	double far_remote; /* The weight of the remote ones. */
	double slow;	   /* The weight of those that nodes without CPUs serve. */
	double wandered;   /* The weight of the remote ones by threads that ran on several nodes. */

	VEC(struct thread_pin) pins;
	double remote_if_pinned;

	struct page_usage usage;
	struct parts parts; /* Of the areas whose pages are free to move. */
};

void analysis_start(struct analysis *analysis, const struct snapshot *snapshot, size_t process,
		    const struct constraints *constraints);
void analysis_free(struct analysis *analysis);

/* Each of these is the weight that would be remote. */
double analysis_if_threads_moved(const struct analysis *analysis, int node);
/* `movable` is a mask, of the pages that move. */
double analysis_if_pages_moved(const struct analysis *analysis, int node, unsigned int movable);
double analysis_if_gathered(const struct analysis *analysis, int node);
/* Each part that is owned goes to its owner, as with --migrate. */
double analysis_if_migrated(const struct analysis *analysis, bool forced);
double analysis_if_interleaved(const struct analysis *analysis);

/* The node that serves most of the remote accesses with this mobility, and its share of them. */
int analysis_server(const struct analysis *analysis, enum mobility mobility, double *share);
/* Whether a policy keeps a part from where --migrate would send it. */
bool analysis_is_bound(const struct analysis *analysis, const struct part *part);
/*
 * Of the accesses by all processes to the shared memory that this one uses most: the shares that
 * one node makes and that one serves, at most. Returns the node that serves them.
 */
int analysis_segment(const struct analysis *analysis, double *made, double *served);
