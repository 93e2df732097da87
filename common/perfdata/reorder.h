/*
 * perf writes each CPU's records in turn, so a file is only roughly in order of time. This holds
 * events back until none from before them can follow, within a cap. A zeroed queue is empty.
 */
#pragma once

#include "common/os/eventbuf.h"

struct reorder {
	bool strict; /* Samples are to be in order among themselves too. */
	struct eventbuf buffers[2];
	int filling;
	struct sequence ready;
	size_t next;
	uint64_t latest, safe;
};

/* These three may be called only when reorder_next() has returned NULL. */
void reorder_add(struct reorder *queue, const struct event *event);
/* perf has been round all CPUs: what came before the round ahead of this one is complete. */
void reorder_end_round(struct reorder *queue);
void reorder_end(struct reorder *queue);

/* The next event that may go, valid until one of the calls above; or NULL. */
static inline struct event *reorder_next(struct reorder *queue)
{
	return queue->next < queue->ready.events.count ? queue->ready.events.items[queue->next++]
						       : NULL;
}

void reorder_free(struct reorder *queue);
