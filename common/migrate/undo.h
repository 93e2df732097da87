/* Takes back what is in the journal, and leaves what someone else has changed since. */
#pragma once

#include "common/migrate/mover.h"

enum restoration {
	RESTORED,	 /* Or in a dry run, it would be. */
	RESTORE_MOOT,	 /* It has its old value, or no longer exists. */
	RESTORE_FOREIGN, /* Someone else has changed it since, so it is left. */
	RESTORE_FAILED,	 /* It stays in the journal. */
	RESTORATIONS
};

/* For a change that is not of pages. It may set `sentence` to inert text, which the caller frees.
 */
typedef enum restoration restore_fn(const struct change *change, bool dry_run, char **sentence);

struct undo_request {
	uint64_t step; /* NO_STEP for all. */
	/* NULL for all. A step is taken back whole if any of its changes is chosen. */
	bool (*chooses)(const struct change *change, const void *context);
	const void *context;
	restore_fn *restore;
	FILE *out; /* For a line on each thing; or NULL. */
};

struct undo_result {
	size_t counts[RESTORATIONS]; /* The pages of a process or a segment count as one thing. */
	size_t others;		     /* The changes that were not chosen. */
	struct moves moves;	     /* The caller frees its set. */
	struct error trouble;	     /* The first sentence on what was left or failed; or "". */
};

/*
 * The newest first; and the pages after all else, but for the changes that wait for them. It keeps
 * to the rate of the budget, which has no journal, and waits for the processes. Fails, with
 * `trouble` set, if it may not move their pages, and then before the first change; or if the
 * journal cannot be read or written.
 */
int undo_run(struct undo_log *log, const struct undo_request *request, struct move_budget *budget,
	     struct undo_result *result);
