/* A view's rows for one snapshot: filled, searched and sorted, ready for any output. */
#pragma once

#include "common/util/intmap.h"
#include "common/view/tally.h"
#include "common/view/view.h"

/* What a window is about. Serial numbers, or 0 for all. */
struct focus {
	uint64_t process, thread, area;
	int node; /* An id, for the views about one node. */
	/* For the summary line, also while the task is idle and in no snapshot. */
	int pid, tid;
	char name[NAME_SIZE];
};

struct query {
	const struct view *view;
	struct focus focus;
	enum column_id sort; /* COL_NONE for the view's own order. */
	bool reversed;
	char search[64];
};

struct row {
	uint64_t key; /* The same for this thing in every snapshot. */
	const struct snap_task *process, *thread;
	const struct snap_area *area;
	int node;	     /* An index, or NO_NODE. */
	uint64_t start, end; /* An address range; `end` is 0 for none. */
	const char *label;
	double run_ns; /* NAN if not measured. */
	int cpus;      /* What its CPU% is a share of. */
	bool estimated;
	double served; /* The weight of the accesses to this node's memory. */
	struct tally tally;
};

struct table {
	const struct snapshot *snapshot;
	struct query query;
	enum column_id sorted_by;
	VEC(struct row) all;	      /* As filled. */
	VEC(const struct row *) rows; /* Those that the search leaves, in order. */
	struct row total;
	struct intmap index;
	struct arena text;
};

/* The snapshot has to outlive the table. */
void table_build(struct table *table, const struct snapshot *snapshot, const struct query *query);
/* Applies another sort order or search to the same rows. */
void table_arrange(struct table *table, const struct query *query);
void table_free(struct table *table);
/* Escaped; the caller frees it. */
char *table_summary(const struct table *table);
bool row_has_exited(const struct row *row);

/* For fill functions. */

/* The row with this key, made if need be. The pointer lasts until the next call. */
struct row *table_row(struct table *table, uint64_t key);
/* NULL if there is none. */
struct row *table_find_row(struct table *table, uint64_t key);
typedef struct row *row_finder(struct table *table, const struct cell *cell);
/* Adds each cell that is in focus to the row that `find` gives it, if any. */
void table_fold(struct table *table, row_finder *find);
/* For a table with a row for each node, keyed by its index: sets `served`. */
void table_count_served(struct table *table);
bool table_wants_process(const struct table *table, const struct snap_task *process);
bool table_wants_thread(const struct table *table, const struct snap_task *thread);
void row_set_run_time(struct row *row, const struct snap_task *task, int cpus);

/* For describe functions. */

/* The focus; or, where there is none but only one process is in scope, that process. */
struct focus table_subject(const struct table *table);
/* "pid: 12, " or "lwpid: 13, " or nothing. */
void describe_subject(const struct table *table, FILE *out);
/* "interval: 2.0s)", which ends every summary line. */
void describe_interval(const struct table *table, FILE *out);
