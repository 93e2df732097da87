/*
 * Keeps one phase of a recording: the samples between two times, with their part of what is known
 * only for whole intervals. All that came before still tells what each address is, and who placed
 * it.
 */
#pragma once

#include "common/model/model.h"

/* Since the start of the recording. */
struct phase {
	uint64_t from_ns, to_ns;
};

/* It starts zeroed, but for the phase. */
struct cut {
	struct phase phase;
	uint64_t origin;     /* The time of events at the start; 0 until there has been one. */
	uint64_t marked_ns;  /* The length of our own intervals that have ended. */
	uint64_t latest_ns;  /* Of any event, since the start. */
	struct intmap tasks; /* In the open interval: how much of each one's work was kept. */
	struct event scaled;
};

/* The event, or a copy that lasts until the next call; or NULL if it is to be left out. */
const struct event *cut_event(struct cut *cut, const struct event *event);
/* Shortens one of our own intervals to its part of the phase, and returns whether it has any. */
bool cut_interval(struct cut *cut, struct interval_end *mark);
void cut_free(struct cut *cut);
