/*
 * The journal that --undo reads: each change to a watched process or to the machine is added before
 * it is made, so an entry says what may have happened. Whoever has it open is the only one who
 * acts. Any thread may make these calls.
 */
#pragma once

#include "common/migrate/moved_runs.h"
#include "common/sys/identity.h"
#include "common/util/error.h"

/* The `kind` of a move of pages. The other kinds are the levers', and the file stores them. */
#define CHANGE_PAGES 0
/* What --migrate does is part of no step. */
#define NO_STEP 0

/* Either "`what` had the value `before`, and we set `after`", or a move of pages. */
struct change {
	uint64_t step;
	int kind;
	/* The process or thread; for a cgroup, its service's root; for the machine, zeroed. */
	struct identity task;
	bool outlives_task; /* Otherwise it is dropped once the task has gone. */
	bool after_pages;   /* It is taken back only when the pages of its step are back. */
	/* Any bytes. NULL is stored as "". For shared pages, see segments.h. */
	const char *what, *before, *after;
	struct moved_runs runs;
	uint64_t serial; /* The journal sets it. */
};

struct changes {
	VEC(struct change) list; /* The oldest first. */
};

struct undo_log;

/* Where this user's journal is: /run/numatop for root. The caller frees it. */
char *undo_log_folder(void);
/*
 * `folder` is NULL for that one. It is made if need be, and refused if others could write to it.
 * Gives -EBUSY while the journal is open elsewhere, in this program too.
 */
int undo_log_open(struct undo_log **result, const char *folder, struct error *error);
/* Accepts NULL. */
void undo_log_close(struct undo_log *log);

/* A number that no change has yet. */
uint64_t undo_log_new_step(struct undo_log *log);
/* Returns 0 or a negative errno, and then the change must not be made. */
int undo_log_add(struct undo_log *log, const struct change *change);
/* Fills an empty list with a copy of all changes. */
int undo_log_read(struct undo_log *log, struct changes *changes);
/* Drops the changes whose serial numbers are keys of the map. */
int undo_log_drop(struct undo_log *log, const struct intmap *serials);
void changes_free(struct changes *changes);
