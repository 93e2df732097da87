/* Where the user is: the stack of windows, and the table and selection of the top one. */
#pragma once

#include "common/table/builder.h"
#include "common/table/trend.h"
#include "common/ui/grid.h"
#include "common/ui/routes.h"
#include "common/ui/verdict.h"

struct window {
	struct query query;
	struct cursor cursor;
	bool follows;	   /* The user has chosen a row, so the selection stays on it. */
	uint64_t followed; /* That row's key. */
	struct intmap folds;
};

struct browser {
	VEC(struct window) windows;
	const struct view *home; /* Without a grouping. */
	struct table_builder *builder;
	struct trends trends;
	int what_if; /* These two are as in a query. */
	enum layout_kind layout;
	int ranking; /* The last of the keys 1 to 5, less one. */
	struct snapshot *latest;
	struct snapshot *shown; /* Older than the latest once the task in focus has exited. */
	struct snapshot
		*summary;   /* After a jump: what is stored of that time, with its findings. */
	struct table table; /* Of the top window; valid while `shown` is set. */
	struct table nodes; /* For the header; valid while `latest` is set. */
	struct verdict_line verdict; /* Empty unless the home window is on top. */
	const char *doubt;	     /* Why the latest cannot prove that all is well; or NULL. */
};

/* `first` gives a view and a grouping. */
void browser_init(struct browser *browser, const struct view *home, const struct query *first,
		  struct table_builder *builder);
void browser_free(struct browser *browser);
/* Takes a reference of its own. */
void browser_show(struct browser *browser, struct snapshot *snapshot);
/* The same, for a history's snapshot of another time. Nothing is kept of the figures so far. */
void browser_jump(struct browser *browser, struct snapshot *summary);
/* The same, for the full snapshot of the time of the last jump. */
void browser_refine(struct browser *browser, struct snapshot *details);
/* Takes in what has been looked up. */
void browser_learn(struct browser *browser);

struct window *browser_window(const struct browser *browser);
/* NULL if there are no rows. */
const struct row *browser_row(const struct browser *browser);
/* The selected row's process, or else the one in focus; false if there is none that is running. */
bool browser_process(const struct browser *browser, struct focus *process);
bool browser_focus_has_exited(const struct browser *browser);
/* Whether a jump has led to a time of which the process in focus has no figures. */
bool browser_focus_is_absent(const struct browser *browser);

/* Whether the G key would leave the same kind of window open. */
bool browser_regroups_in_place(const struct browser *browser);

/* Each returns whether anything changed. */
bool browser_go(struct browser *browser, const struct route *route);
/* Closes windows until so many are open: 1 is home. */
bool browser_return_to(struct browser *browser, size_t depth);
/* NumaTOP's sort orders: 0 to 4 for RMA, LMA, their ratio, CPI and CPU. */
bool browser_rank(struct browser *browser, int ranking);
bool browser_choose_event(struct browser *browser, enum chain_event event);
/* On to the next way to group. It leads home, unless the window itself has a grouped form. */
bool browser_regroup(struct browser *browser);
/* Opens or closes the selected row of a tree. Closing a closed one goes to its parent. */
void browser_fold(struct browser *browser, bool open);

/* Selects the row at a position, or the nearest. */
void browser_select(struct browser *browser, ptrdiff_t position);
/* Selects the first row of the service that the verdict line names, if there is one. */
void browser_select_culprit(struct browser *browser);
/* After the top window's sort or search has been changed. */
void browser_rearrange(struct browser *browser);
