/* A view's rows for one snapshot: filled, searched and sorted, ready for any output. */
#pragma once

#include "common/stats/tally.h"
#include "common/table/grouping.h"
#include "common/table/payloads.h"

#define STRIP_BINS 16

/* A sampled address where there may be a global variable. */
struct hit {
	uint64_t address;
	double weight;
	const struct hit *next;
};

struct row {
	uint64_t key; /* The same for this thing in every snapshot. */
	const struct snap_task *process, *thread;
	const struct snap_area *area;
	int node, mem_node;  /* Indexes, or NO_NODE. */
	uint64_t start, end; /* An address range; `end` is 0 for none. */
	const char *label;
	struct site site;
	uint64_t function;   /* Identifies the sampled function, for a focus. */
	uint64_t object;     /* The same for a data object, or a type. */
	uint64_t caller;     /* The same for the code that placed it. */
	uint64_t allocation; /* As in struct focus. */
	const char *object_label;
	bool object_is_estimate;
	const struct frame *code; /* One of its instructions, or NULL. */

	double run_ns; /* NAN if not measured. */
	int cpus;      /* What its CPU% is a share of. */
	bool estimated;
	struct tally tally;
	const char *group;    /* Its label, in a row that sums a group's processes. */
	unsigned int members; /* How many of them. */
	void *payload;	      /* The view's own: see payloads.h. */
	double *strip;	      /* STRIP_BINS weights, or NULL. */
	double *by_node;      /* The weight of its accesses to each node, or NULL. */
	const struct hit *hits;
	const struct residency *residency; /* Of an area, where that is not to be looked up. */

	const struct row_pair *pair; /* In a comparison: see diff.h. */

	/* In a tree. */
	size_t parent; /* Its position plus one, or 0. Parents are made first. */
	int depth;
	bool hidden, has_children, open;
	const char *lead;
};

/* What a view gets beside the snapshot. Each may be NULL, and its columns are then not measured. */
struct view_inputs {
	struct lookups *lookups;
	const struct page_usage *pages;
	const struct cache_use *cache_use;
	const struct advice *advice;
	const char *program; /* Our own path, for its commands. */
};

struct table {
	const struct snapshot *snapshot;
	struct query query;
	struct view_inputs inputs;
	const struct slot *slots;
	struct table *before; /* In a comparison, the earlier run's; or NULL. */
	enum column_id sorted_by;
	VEC(struct row) all;	      /* As filled. */
	VEC(const struct row *) rows; /* Those that are shown, in order. */
	struct row total;
	/* Not escaped; NULL for none. The notice says why figures are missing. */
	const char *subtitle, *notice;
	const char *what_if_gap; /* Why --what-if leaves out a notable part, or all; or NULL. */
	double named_pct; /* Of the cost of its rows, what has an object or a type; else NAN. */
	/* Positions in inputs.pages: uses of a page from before it was moved or freed. */
	VEC(size_t) outdated_uses;

	struct intmap index;
	bool *wanted; /* For each process, and then each idle one: it is in focus. */
	struct process_group *groups; /* Beside that; NULL without a grouping. */
	bool *wanted_areas;	      /* For each area; NULL if none is in focus. */
	struct intmap members;	      /* The pairs of a row and a process that have been counted. */
	void *scratch;		      /* The fill function's own. */
	struct arena *text;	      /* Readers allocate here too. */
};

/* The snapshot and what the inputs point to have to outlive the table. `inputs` may be NULL. */
void table_build(struct table *table, const struct snapshot *snapshot, const struct query *query,
		 const struct view_inputs *inputs);
/* Applies another sort order, search or folding to the same rows. */
void table_arrange(struct table *table, const struct query *query);
void table_free(struct table *table);
/* Escaped; the caller frees it. */
char *table_summary(const struct table *table);
/* False for a column that is about something that this run does not do. */
bool table_has_use_for(const struct table *table, const struct slot *slot);
bool row_has_exited(const struct row *row);
/* Equal for rows that stand for the same thing, in any two runs. Rows of one table may share it. */
uint64_t row_identity(const struct table *table, const struct row *row);
/* A column's text without what leads it, such as a tree's marks. The caller frees it. */
char *row_plain_text(const struct table *table, const struct row *row, enum column_id id);
bool view_is_identified_by(const struct view *view, enum column_id column);

/* For fill functions. */

/* The row with this key, made if need be. The pointer lasts until the next call. */
struct row *table_row(struct table *table, uint64_t key);
/* NULL if there is none. */
struct row *table_find_row(struct table *table, uint64_t key);
typedef struct row *row_finder(struct table *table, const struct cell *cell);
/* Adds each cell that is in focus to the row that `find` gives it, if any. */
void table_fold(struct table *table, enum table_kind kind, row_finder *find);
/* For a table with a row for each node, keyed by its index: fills struct node_row. */
void table_count_served(struct table *table);
/* Zeroed, and freed with the table. */
double *table_numbers(const struct table *table, size_t count);
/* Adds to one of a series of `count`, which starts as NULL. A position past its end is left out. */
void table_add_to_series(const struct table *table, double **series, size_t count, size_t at,
			 double weight);
/* As "0-3,8"; NULL for an empty set. */
const char *table_id_list(const struct table *table, const struct idset *set);
/* A tally's stall time, if the whole table goes by that; or else its accesses. */
double table_cost(const struct table *table, const struct tally *tally);
/* "stalls" or "accesses". */
const char *table_cost_name(const struct table *table);
/* Puts a sentence after those that the notice has. */
void table_add_notice(struct table *table, const char *sentence);

/* Whether its rows sum the processes of each group. */
bool table_is_grouped(const struct table *table);
/* For a row's key: that of the process's group if the table is grouped, and else its own. */
uint64_t table_owner(const struct table *table, const struct snap_task *process);
/* NULL without a grouping. */
const char *table_group_label(const struct table *table, const struct snap_task *process);
/* Says whose row it is. Of several processes, the row shows the living one with the lowest pid. */
void row_add_process(struct table *table, struct row *row, const struct snap_task *process);
/* Adds a task's run time, if that was measured. */
void row_add_run_time(struct row *row, const struct snap_task *task, int cpus);
/*
 * The snapshot's inventory, if it has what the view needs; or else NULL. It sets the notice if
 * there is none, or if it is old.
 */
const struct inventory *table_inventory(struct table *table);

bool table_wants_process(const struct table *table, const struct snap_task *process);
bool table_wants_thread(const struct table *table, const struct snap_task *thread);
bool table_wants_cell(const struct table *table, const struct cell *cell);
/* The thread in focus, or else the process. One that is in no snapshot is made up, as idle. */
const struct snap_task *table_focus_task(const struct table *table);

/* For describe functions. */

/* The focus; or, where there is none but only one process is in scope, that process. */
struct focus table_subject(const struct table *table);
/* "pid: 12, " or "lwpid: 13, " or nothing. */
void describe_subject(const struct table *table, FILE *out);
/* "Memory area(ADDR, SIZE), process(PID)", for the area in focus. */
const char *table_area_title(const struct table *table);
