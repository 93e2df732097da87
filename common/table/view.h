/* A view is data: a list of columns, and a function that fills rows from a snapshot. */
#pragma once

#include "common/model/aggregates.h"
#include "common/platform.h"
#include "common/table/column.h"

struct snapshot;

/* How hard a column holds on to its place as the terminal narrows. */
enum rank {
	RANK_VITAL,
	RANK_MAIN,
	RANK_USUAL, /* The last that batch text shows. */
	RANK_EXTRA,
	RANK_DETAIL,
	RANK_DATA, /* Only in output for programs. */
};

/* Lists of these end with COL_NONE. */
struct slot {
	enum column_id column;
	enum rank rank;
	int width;	   /* In the dump. */
	const char *title; /* Where it differs from the column's own. */
	const char *prefix, *suffix;
	bool screen_only;
	bool added; /* Scripts know the others by their places, so in text and CSV it comes last. */
	bool after_bounds; /* It was added later than the bounds, and follows them in CSV. */
	bool if_grouped;   /* People see it only under a grouping. */
	bool if_what_if;   /* People see it only with --what-if. */
	bool if_objects;   /* People see it only while objects are tracked. */
	bool if_ranks;	   /* People see it only if some process has a rank. */
};

enum shape {
	SHAPE_LIST,
	SHAPE_UPRIGHT, /* One row, with each column on a line of its own. */
	SHAPE_TREE,    /* Each row follows its parent. */
	SHAPE_MATRIX,  /* A row for each pair of nodes, which the screen draws as a heat map. */
};

enum sample_need {
	SAMPLES_REQUIRED,
	SAMPLES_EXPECTED, /* It has something to show with no source. */
	SAMPLES_OPTIONAL, /* To ask for it is to accept no source, if none works. */
};

/* What a view needs while it is open. The table builder provides it: see builder.h. */
struct view_needs {
	enum sample_need samples;
	/* Sets of enum inventory_part. The second is added where it sums groups. */
	unsigned int inventory, grouped_inventory;
	bool inventory_is_minor; /* Batch mode renews it only now and then. */
	bool node_states;
	unsigned int ability; /* Without this one it is empty, and `if_unable` says why. */
	struct extra_events events;
	enum depth depth; /* Of the model. */
	bool lookups;	  /* Names, the nodes of pages, or a process's policies. */
	bool objects;	  /* First touches, and a command's allocations. */
	bool page_usage;
	bool advice;
	bool cache_use; /* Of the task in focus. */
	bool trends;
};

/* Where NumaTOP's dump of a window differs from the usual. */
enum dump_style { DUMP_USUAL, DUMP_MARKS_SORT, DUMP_SUBTITLE_FOR_TITLES };

#define RANK_KEYS 5

struct view {
	const char *name; /* For --view and JSON. */
	const struct slot *slots;
	/* The columns that NumaTOP's dump has for this window, in its order and widths. */
	const struct slot *legacy;
	enum column_id sort;
	enum shape shape;
	/* Columns that a line under the table spells out for the selected row; or NULL. */
	const enum column_id *footnote;
	/* Columns of text too long for a row, which follow it; or NULL. */
	const enum column_id *paragraphs;
	/*
	 * The columns that, with the name of its process, tell a row from the others in any run. A
	 * row's pid and addresses change from run to run. NULL for none.
	 */
	const enum column_id *identity;
	struct view_needs needs;
	size_t payload_size; /* Of its type in payloads.h, or 0. */
	void (*fill)(struct table *table);
	/*
	 * The summary line is "TITLE (", what `describe` writes without escaping, and the interval.
	 * Either may be NULL. The dump's readers know the line by its words.
	 */
	const char *title;
	void (*describe)(const struct table *table, FILE *out);
	/* Whether such a run can have figures for it, and so offers its key; NULL for any run. */
	bool (*has_figures)(const struct snapshot *snapshot);
	/* For --diff, in place of row_identity(): gives one for each row in `all` of either table.
	 */
	void (*identify)(const struct table *before, const struct table *after, uint64_t *earlier,
			 uint64_t *later);
	enum column_id diff_detail; /* Shown in a comparison, after the identity. */
	const char *if_empty, *if_unable;

	const struct view *grouped; /* What stands for it under --group, or NULL. */
	const struct view *twin;    /* The view whose ways out it shares, or NULL. */
	/* What NumaTOP's keys 1 to 5 sort by, or NULL. */
	const enum column_id *rank_keys;
	enum dump_style dump_style;
	bool sums_groups;   /* Under --group, rows that are alike in a group's processes become one.
			     */
	bool compares;	    /* --diff can pair its rows. */
	bool supposes;	    /* It has the figures of --what-if. */
	bool ranks_by_cost; /* Where there is a remote cost, that comes before its own order. */
	bool in_captures;   /* It has something to show of a --sysroot. */
	bool in_history;    /* The same of a history. */
	bool lists_threads; /* Of one process, if one is in focus. It keeps its own order. */
	bool lists_processes; /* The screen leaves out the idle ones. */
	bool needs_grouping;
	bool regroups_in_place; /* G keeps it open. */
	bool keeps_process;	/* Most rows are one process's even in a group, so they name it. */
	bool keeps_object;	/* It can be about one object. */
	bool offers_actions;	/* To apply advice and to migrate, in the key bar. */
	bool renews_answers;	/* So often that a mark for look-ups under way would flicker. */
};

bool view_has_column(const struct view *view, enum column_id column);
bool view_works_with(const struct view *view, const struct origin *origin);
unsigned int view_inventory_parts(const struct view *view, bool grouped);

#define COLUMNS(...) ((const enum column_id[]){ __VA_ARGS__, COL_NONE })

/* What every view that groups samples carries, beside the columns that it places itself. */
/* clang-format off */
#define ADDED_LATER .added = true, .after_bounds = true
#define SLOTS_OF_STALLS(rank) \
	{ COL_STALL_PCT, rank, .added = true }, { COL_REMOTE_STALL_PCT, rank, .added = true }, \
	{ COL_UNPLACED, MAX(rank, RANK_DETAIL), .added = true }
#define SLOT_OF_GROUP(rank) { COL_GROUP, rank, .added = true, .if_grouped = true }
#define SLOTS_OF_WHAT_IF \
	{ COL_WHATIF_PCT, RANK_VITAL, .added = true, .if_what_if = true }, \
	{ COL_WHATIF_MARGIN, RANK_USUAL, .added = true, .if_what_if = true }
#define SLOTS_OF_FLOORS(rank) \
	{ COL_WHATIF_FLOOR_PCT, rank, ADDED_LATER, .if_what_if = true }, \
	{ COL_WHATIF_COPY_PCT, MAX(rank, RANK_EXTRA), ADDED_LATER, .if_what_if = true }
#define SLOTS_OF_GROUP \
	SLOT_OF_GROUP(RANK_MAIN), { COL_PROCESSES, RANK_MAIN, .added = true, .if_grouped = true }
#define SLOTS_OF_SHARES \
	{ COL_REMOTE_PCT, RANK_VITAL }, { COL_MARGIN, RANK_MAIN }, { COL_SAMPLES, RANK_MAIN }, \
	{ COL_LOCAL, RANK_EXTRA }, { COL_REMOTE, RANK_EXTRA }, { COL_KERNEL_PCT, RANK_EXTRA }, \
	{ COL_CROSS_SOCKET_PCT, RANK_DETAIL }, { COL_REMOTE_CACHE, RANK_DETAIL }
#define SLOTS_OF_LATENCY \
	{ COL_LATENCY_NS, RANK_MAIN }, { COL_LATENCY_CYCLES, RANK_USUAL }, \
	{ COL_LOCAL_NS, RANK_DETAIL }, { COL_REMOTE_NS, RANK_DETAIL }, \
	{ COL_LOCAL_CYCLES, RANK_DATA }, { COL_REMOTE_CYCLES, RANK_DATA }, { COL_PROBE_NS, RANK_USUAL }
/* The rest of those, for a view that has no room to show them. */
#define SLOTS_OF_SUMS \
	{ COL_LOCAL, RANK_DATA }, { COL_REMOTE, RANK_DATA }, { COL_LATENCY_CYCLES, RANK_DATA }, \
	{ COL_LATENCY_NS, RANK_DATA }
#define SLOTS_OF_PERCENTILES \
	{ COL_P50_NS, RANK_DETAIL }, { COL_P99_NS, RANK_DETAIL }, \
	{ COL_P50_CYCLES, RANK_DATA }, { COL_P99_CYCLES, RANK_DATA }
#define SLOTS_OF_COUNTERS \
	{ COL_RMA, RANK_MAIN }, { COL_LMA, RANK_MAIN }, { COL_RMA_PER_LMA, RANK_USUAL }, \
	{ COL_FILLS_REMOTE_PCT, RANK_EXTRA, .added = true }, { COL_CPI, RANK_MAIN }, \
	{ COL_CXL_FILLS, RANK_EXTRA }
/* How NumaTOP's windows on one process or thread end. */
#define LEGACY_SLOTS_OF_TASK \
	{ COL_RPI, .width = 10 }, { COL_LPI, .width = 10 }, { COL_RMA, .width = 11 }, \
	{ COL_LMA, .width = 11 }, { COL_RMA_PER_LMA, .width = 10 }, { COL_CPI, .width = 10 }, \
	{ COL_CPU_PCT, .width = 10 }
/* clang-format on */
