/* The node that each thread would run on under --what-if. The manual has the assumptions. */
#pragma once

#include "common/model/snapshot.h"
#include "common/table/query.h"

/* Why it cannot be told whether an access would be remote. */
enum layout_gap {
	LAYOUT_KNOWN,
	LAYOUT_FEW_THREADS, /* Its process has too few workers for the nodes. */
	LAYOUT_HELPER,	    /* Its user or its toucher is no worker. */
	LAYOUT_OTHER_RANKS, /* It is to shared memory, and some ranks are not watched. */
	LAYOUT_STRANGER,    /* Its toucher is of a process that has no place. */
	LAYOUT_NO_TOUCH,    /* Its use says why. */
	LAYOUT_GAPS
};

struct supposed {
	int user, toucher; /* Nodes from 0, or NO_NODE. */
	enum locality side;
	enum layout_gap gap; /* If that is NEITHER. */
};

/* The threads of one process. */
struct process_team {
	double weight;
	int busy;	/* How many of its seats do a notable part of its work. */
	bool fills;	/* Those are enough for its part of the nodes. */
	bool all_ranks; /* Every rank of its job on this machine is in the snapshot. */
};

/* One seat of one process. */
struct berth {
	uint32_t process, seat;
	double used, placed; /* The accesses that it made, and those to the pages that it placed. */
	double in_data;	     /* Of the first, those to what was allocated. */
	bool works;
	int node;
};

struct thread_layout {
	const struct snapshot *snapshot;
	int nodes;
	enum layout_kind kind;
	struct process_team *teams; /* Beside the processes. */
	VEC(struct berth) berths;
	struct intmap by_seat, by_toucher; /* Positions in `berths`. */
	bool fills;			   /* A notable part of the run has enough threads. */
};

/* The query has to have `what_if`. */
void layout_make(struct thread_layout *layout, const struct snapshot *snapshot,
		 const struct query *query);
void layout_free(struct thread_layout *layout);
/* Of a thread by its index, as in any cell's key; or NO_NODE. */
int layout_node(const struct thread_layout *layout, size_t thread);
/* For a cell of BY_OBJECT. */
struct supposed layout_suppose(const struct thread_layout *layout, const struct cell *cell);
