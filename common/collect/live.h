/* The thread that drives a collector, and hands a snapshot to the terminal's thread. */
#pragma once

#include "common/collect/collector.h"

/* What the user is looking at. */
struct collect_request {
	bool accumulate; /* Each snapshot is to include the ones before it. */
	struct extra_events extras;
	int pid; /* The process in focus, or 0. */
	enum depth depth;
	struct machine_request machine;
	unsigned int window; /* When this changes, what has accumulated is dropped. */
};

struct live_schedule {
	uint64_t first_ns, interval_ns;
	uint64_t duration_ns;		/* Of the whole run; 0 for no limit. */
	uint64_t stop_ns;		/* How long live_stop() waits. */
	unsigned long count;		/* Of intervals; 0 for no limit. */
	bool until_empty;		/* End when no process is left in scope. */
	struct collect_request request; /* To begin with. */
};

struct live;

/* Takes over a collector that has begun. */
int live_start(struct live **result, struct collector *collector,
	       const struct live_schedule *schedule, struct error *error);
/*
 * Waits only so long for a thread that a watched process is holding up, and then returns false:
 * the thread may still use all that the collector was given. Accepts NULL.
 */
bool live_stop(struct live *live);

/* Readable when there is a snapshot. Until it is taken the next interval just grows longer. */
int live_fd(const struct live *live);
/* The caller releases it. NULL if there is none. */
struct snapshot *live_take(struct live *live);

/* End this interval early. */
void live_refresh(struct live *live);
/* End it now, as the last. */
void live_finish(struct live *live);
void live_request(struct live *live, const struct collect_request *request);
