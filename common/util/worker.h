/* A thread that does jobs in the order in which they were posted. */
#pragma once

#include "common/util/mailbox.h"

struct worker;

/*
 * Each finished job goes to `done`, unless that is NULL. A thread that polls `done` is woken when
 * the worker runs out of jobs, and now and then before. Returns NULL if the thread cannot start.
 */
struct worker *worker_new(const char *name, void (*work)(void *context, void *job), void *context,
			  struct mailbox *done);
/*
 * Hands the jobs that were not begun to `release`, unless that is NULL. Returns false, having done
 * nothing more, if one job is taking longer than the timeout: the context and `done` then have to
 * stay as they are until the program ends.
 */
bool worker_free(struct worker *worker, void (*release)(void *job), uint64_t timeout_ns);

void worker_post(struct worker *worker, void *job);
/* Whether a job has yet to be begun. */
bool worker_has_backlog(struct worker *worker);
