/* A thread that does jobs in order, and hands them back. */
#pragma once

#include "common/util/alloc.h"

#include <stdbool.h>
#include <stdint.h>

struct worker;

/* It adds to the eventfd `done_fd`, unless that is -1, when it runs out of jobs and now and then
 * before. */
struct worker *worker_new(void (*work)(void *context, void *job), void *context, int done_fd);
/*
 * Gives every job still in hand to `release`. Returns false, having done nothing more, if one job
 * is taking too long to wait for: its context has to stay as it is until the program ends.
 */
bool worker_free(struct worker *worker, void (*release)(void *job), uint64_t timeout_ns);

void worker_post(struct worker *worker, void *job);
/* A finished job, or NULL. */
void *worker_take(struct worker *worker);
