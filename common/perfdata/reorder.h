/*
 * perf writes each CPU's records in turn, so a file is only roughly in order of time. This holds
 * events back until none from before them can follow, within a cap. A zeroed queue is empty.
 */
#pragma once

#include "common/perf/eventbuf.h"

/* A batch stays valid until this many more have been released, for another thread to work on. */
#define REORDER_LIFE 4
/* Its events can be in two buffers, and one more is being filled. */
#define REORDER_BUFFERS (REORDER_LIFE + 2)

struct reorder {
	bool strict; /* Samples are to be in order among themselves too, and to go out early. */
	struct eventbuf buffers[REORDER_BUFFERS];
	struct sequence batches[REORDER_BUFFERS];
	size_t filling;
	struct sequence waiting; /* Those of the buffer before it that have yet to go. */
	uint64_t latest, safe;
	uint64_t latest_waiting,
		earliest_new; /* Bounds on those, and on the buffer being filled. */

	/* Most batches hold only samples, and then need no second look. */
	bool only_samples; /* In the last one. */
	bool holds_others;
	uint64_t latest_other;
};

/* To add an event: fill in the vacancy, and keep it. */
struct event *reorder_vacancy(struct reorder *queue);

/* These three return the batch of events that may now go, or NULL. */
struct sequence *reorder_keep(struct reorder *queue, struct event *event);
/* perf has been round all CPUs: what came before the round ahead of this one is complete. */
struct sequence *reorder_end_round(struct reorder *queue);
struct sequence *reorder_end(struct reorder *queue);

void reorder_free(struct reorder *queue);
