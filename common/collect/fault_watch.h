/* Chooses whose page faults are watched: the scope's own where that will do, or everyone's.
 */
#pragma once

#include "common/collect/tracker.h"
#include "common/perf/faults.h"

/* The caller fills in the first five members. */
struct fault_watch {
	const struct tracker *tracker;
	const struct register_layout *registers;
	const struct idset *allowed; /* For our own thread. */
	bool privileged;
	struct idset cpus;

	struct faults *events; /* NULL if they cannot be had. */
	bool bound;	       /* To threads. */
};

/* Returns 0 or a negative errno. */
int fault_watch_start(struct fault_watch *watch);
/* After each round, with its events. This and the next accept a zeroed one. */
void fault_watch_review(struct fault_watch *watch, const struct sequence *events);
void fault_watch_free(struct fault_watch *watch);
