/*
 * Seeks in a recording, which can only be read from its start. One thread writes an index of it,
 * which is a temporary history and so has a summary of any time at once. Another replays it up to
 * the time that is wanted, for the details.
 */
#pragma once

#include "common/app/run.h"
#include "common/history/history.h"

struct seeker;

/* For the run's recording, which has to be a regular file, in intervals of at least that length. */
int seeker_start(struct seeker **result, const struct run *run, uint64_t step_ns,
		 struct error *error);
/* Accepts NULL. */
void seeker_free(struct seeker *seeker);

/* When a snapshot of the recording ends, in the times of the index. */
uint64_t seeker_time_of(const struct run *run, const struct snapshot *snapshot);

/* NULL until it has an interval. */
struct history *seeker_index(struct seeker *seeker);
bool seeker_is_indexing(const struct seeker *seeker);
bool seeker_is_replaying(const struct seeker *seeker);

/* Asks for the interval that holds this time, in place of any earlier one; or with 0, for none. */
void seeker_want(struct seeker *seeker, uint64_t time_ns);
/* Readable when seeker_take() has work. */
int seeker_fd(const struct seeker *seeker);
/* Sets `snapshot`, which the caller releases, to the one that is wanted; or to NULL for now. */
int seeker_take(struct seeker *seeker, struct snapshot **snapshot, struct error *error);
