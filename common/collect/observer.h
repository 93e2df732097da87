/* Someone who is told all that a live run's model is, as a recorder needs to be. */
#pragma once

#include "common/model/model.h"
#include "common/platform.h"

struct observer {
	void *context;
	void (*describe)(void *context, const struct plan *plan, const struct topology *topology);
	/* Before each round's events, with the time at which the rings were drained. */
	void (*begin_round)(void *context, uint64_t now);
	void (*take)(void *context, const struct event *event);
	void (*end_interval)(void *context, const struct interval_end *end);
	/*
	 * After each round and each interval. Returns false once it has failed, which ends the run.
	 */
	bool (*flush)(void *context);
	/* With each interval's snapshot, which is from DEPTH_OBJECTS. It may be NULL. */
	void (*review)(void *reviewer, const struct snapshot *snapshot);
	void *reviewer;
};
