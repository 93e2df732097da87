/* One service's local and remote samples, summed in the ways that tell the causes apart. */
#pragma once

#include "common/advice/mixing.h"
#include "common/advice/partition.h"
#include "common/advice/workload.h"

/* What could be done about a sample's page. */
enum mobility {
	MOBILITY_FREE,
	MOBILITY_BOUND,	 /* A policy or a cpuset keeps it off the node that used it. */
	MOBILITY_SHARED, /* Other services map it too, or it is giant: only threads can move. */
	MOBILITY_PINNED, /* A driver holds on to it. */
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
	int from; /* Where it runs most now. */
};

/* For one node: its idle CPUs, and how the moves so far change its room. Or a change to that. */
struct node_capacity {
	double cores, bytes, huge_bytes;
};

/* The mapping of the cell that has most weight; or NULL. */
struct heaviest {
	const struct mapping *mapping;
	double weight;
};

/* Weights are by cell_by_cost(). It starts zeroed, but for the first five members. */
struct analysis {
	const struct snapshot *snapshot;
	const struct workload *workload;
	const struct constraints *constraints; /* NULL if they are unknown. */
	const struct node_capacity *capacity;  /* For each node. */
	struct arena *arena;		       /* For its remedies and its finding. */

	/* How far nodes share its pages, and those of them that are interleaved; NAN if unknown. */
	struct estimate mixing, interleaved_mixing;
	double placed;	/* The samples that those are from. */
	bool only_read; /* No sample of the pages that nodes share is of a write. */

	VEC(struct flow) flows; /* By thread. */
	double total, remote, remote_by_mobility[MOBILITY_COUNT];
	double own_remote;	     /* Neither the kernel's, nor meant to be remote. */
	double cores, *cores_on;     /* That it keeps busy, in all and on each node. */
	double *made_on, *served_by; /* The weight of the accesses to its own memory, by node. */
	int home;		     /* The node on which it makes most accesses. */
	double home_share;
	int far;	   /* The node that serves most of its remote ones. */
	double far_share;  /* Of the accesses to its own memory, local ones too. */
	double far_remote; /* The weight of the remote ones. */
	double slow;	   /* The weight of those that nodes without CPUs serve. */
	double wandered;   /* The weight of the remote ones by threads that ran on several nodes. */

	double cached; /* The weight of the remote ones to mapped files. */
	/* Of the remote ones with MOBILITY_BOUND, by enum policy_owner. */
	double bound_by[POLICY_OF_MAPPING + 1];
	double interleaved; /* Of those too: under an interleave that serves no purpose. */
	struct heaviest file, segment; /* Among those to files, and to MOBILITY_SHARED. */

	VEC(struct thread_pin) pins;
	double remote_if_pinned;

	struct parts parts;		      /* Of the areas whose pages are free to move. */
	VEC(const struct binding *) bindings; /* Beside those. */
};

static inline int node_count(const struct analysis *analysis)
{
	return (int)analysis->snapshot->topology.nodes.count;
}

static inline const struct node *node_of(const struct analysis *analysis, int node)
{
	return snapshot_node(analysis->snapshot, (size_t)node);
}

/* Whether a fork has left most pages of the cell's mapping shared. */
bool analysis_is_forked(const struct analysis *analysis, const struct cell *cell);
/* This comes first. The points are the service's own. */
void analysis_add_points(struct analysis *analysis, const struct page_point *const *points,
			 size_t count);
/* Each of the service's cells BY_BAND and each of its parts is added, before it is summed up. */
void analysis_add_cell(struct analysis *analysis, const struct cell *cell);
void analysis_add_part(struct analysis *analysis, const struct part *part, int pid);
/* In place of those, where there are no samples: each process is taken to use its pages alike. */
void analysis_add_placement(struct analysis *analysis);
void analysis_sum_up(struct analysis *analysis);
/* An interleave is remote by design only where several nodes use the same pages. */
bool analysis_keeps_interleave(const struct analysis *analysis);
/* The weight of a running thread out of scope, as a multiple of all that is in scope. */
double analysis_unseen_scale(const struct analysis *analysis);
void analysis_free(struct analysis *analysis);

/* Masks of enum mobility. Where the kernel's buffers will be after a move cannot be told. */
#define FLOWS_BEFORE(mobility) ((1U << (mobility)) - 1)
#define OWN_FLOWS FLOWS_BEFORE(MOBILITY_KERNEL)

/* Each of these is the weight that would be remote. */

/* If the threads of some flows, and the pages of some, were on the node. */
double analysis_if_moved(const struct analysis *analysis, int node, unsigned int threads,
			 unsigned int pages);
/* At worst, after the threads have moved: the kernel's memory stays where it is too. */
double analysis_if_nothing_follows(const struct analysis *analysis, int node);
/* Each part goes where --migrate would send it. */
double analysis_if_migrated(const struct analysis *analysis, enum migrate_mode mode);

/* The node that serves most of the remote accesses with this mobility, and its share of them. */
int analysis_server(const struct analysis *analysis, enum mobility mobility, double *share);
/* The ids of the nodes to which --migrate would send a part, if any. The caller frees the set. */
struct idset analysis_destinations(const struct analysis *analysis, const struct part *part,
				   enum migrate_mode mode);
/*
 * Of the accesses by all processes to the shared memory that this one uses most: the shares that
 * one node makes and that one serves, at most. Returns the node that serves them.
 */
int analysis_segment(const struct analysis *analysis, double *made, double *served);
