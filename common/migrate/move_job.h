/*
 * Moves the pages of one action, or takes one step back, on a thread of its own. One thread makes
 * all of these calls, and none of them waits for a watched process.
 */
#pragma once

#include "common/advice/action.h"
#include "common/migrate/undo.h"

struct move_job;

struct move_progress {
	bool finished;
	struct moves moves; /* Until it has finished, only what was moved is sure to be here. */
	struct undo_result undone; /* Of taking back, once that has finished. */
};

/*
 * For ACTION_MOVE_ALL_PAGES and ACTION_MIGRATE, on these processes in place of the action's tasks.
 * Either leaves what a policy binds and what outsiders map, unless its mode is MIGRATE_FORCE. A
 * cpuset has to be widened first. It copies all but the journal.
 */
struct move_job *move_job_start(struct undo_log *log, uint64_t step,
				const struct migration_settings *settings,
				const struct action *action, const struct identity *processes,
				size_t count);
/* All of the step: its pages, and through `restore`, on the job's thread, its other changes. */
struct move_job *move_job_take_back(struct undo_log *log, uint64_t step,
				    const struct migration_settings *settings, restore_fn *restore);

/* For each snapshot; with NULL it only looks. The result holds until the next call. */
const struct move_progress *move_job_follow(struct move_job *job, const struct snapshot *snapshot);
/* Tells a move to stop, and it soon has finished. Taking back goes on, with no limit on its rate.
 */
void move_job_halt(struct move_job *job);
/*
 * Stops a move, or waits for the end of taking back. Returns false as migrator_free() does, and the
 * journal then has to stay open. Accepts NULL.
 */
bool move_job_free(struct move_job *job);
