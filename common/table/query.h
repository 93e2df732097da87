/* What a table is asked to show. */
#pragma once

#include "common/table/view.h"

struct arena;
struct trends;
struct intmap;
struct snap_task;
struct snapshot;

enum grouping {
	GROUP_NONE,
	GROUP_COMM,
	GROUP_CGROUP,
	GROUP_CONTAINER,
	/* These mean nothing without an inventory. */
	GROUP_SERVICE,
	GROUP_USER,
	GROUP_POD,
	GROUPINGS
};

/* What call chains are weighed by. */
enum chain_event { CHAIN_ACCESS, CHAIN_RMA, CHAIN_LMA, CHAIN_CYCLES, CHAIN_INSTRUCTIONS };

/* What a window is about. Serial numbers and keys, or 0 for all. */
struct focus {
	uint64_t process, thread, area, function, group, object, caller;
	uint64_t segment; /* With an area: the same segment in the group's other processes too. */
	uint64_t allocation; /* The hash of a stack that allocated the object, if one did. */
	enum grouping grouping;
	int node; /* An id, for the views about one node. */

	/* For the titles, also while the thing is idle and in no snapshot. */
	int pid, tid;
	char name[NAME_SIZE];
	uint64_t start, end; /* Of the area. */
	char title[128];     /* The function or the group. */
	char object_title[128];
	uint64_t type; /* A hash of its name. */
};

bool focus_has_process(const struct focus *focus, const struct snap_task *process,
		       struct arena *text);
bool focus_has_exited(const struct focus *focus, const struct snapshot *snapshot);

/* Of --fail-above. */
struct limit {
	enum column_id column;
	double most;
};

struct limits {
	VEC(struct limit) list;
};

/* How --what-if deals threads to nodes. */
enum layout_kind { LAYOUT_BLOCKS, LAYOUT_CYCLIC };

struct query {
	const struct view *view;
	struct focus focus;
	enum chain_event event;
	int what_if; /* The number of nodes to suppose, or 0. */
	enum layout_kind layout;

	enum column_id sort; /* COL_NONE for the view's own order. */
	bool reversed;
	size_t most_rows;	  /* 0 for all. */
	const struct slot *slots; /* In place of the view's own; or NULL. */
	struct limits limits;	  /* A comparison calls nothing the same that these could fail. */
	bool alone;		  /* It is not to be compared with an earlier run. */
	char search[64];
	/*
	 * By row key, whether the user has opened (1) or closed (0) it. NULL opens the whole tree.
	 */
	const struct intmap *folds;

	const struct trends *trends; /* Or NULL. */
	bool on_screen;
	bool summary; /* Of a whole run, so the processes that have exited are of interest too. */
	const char *doubt; /* Why this run cannot prove that all is well; or NULL. */
	bool unasked;	   /* The user did not open it, so it must not hold up a large process. */
};
