/*
 * Joins the page faults in one CPU's ring into runs: adjacent pages that one thread touched with
 * one piece of code. It works on the sampler's thread, so no later stage sees single faults.
 */
#pragma once

#include "common/perf/eventbuf.h"
#include "common/perf/fault_sweeps.h"
#include "common/perf/ring.h"
#include "common/symbols/unwind.h"

/* Enough to get from memset() or the like to the program's own code. */
#define FAULT_STACK_BYTES 1024

/*
 * The events that feed the ring. The kernel prepares one sample for all events that count the same
 * thing, so two of those must not ask for different amounts of stack.
 */
enum fault_event {
	FAULT_BEGUN, /* Each one: where it is, and whether a page is there already. */
	FAULT_SIZED, /* Each one that has been served: how large its page is. */
	FAULT_STACK, /* Some of those, with their stacks. */
	FAULT_EVENTS
};

struct fault_runs;

struct perf_event_attr fault_runs_attr(enum fault_event event,
				       const struct register_layout *registers);

/* With `copies`, faults on pages that are present make runs too: see OBJECT_COPY. */
struct fault_runs *fault_runs_new(const struct register_layout *registers, int cpu, bool copies);
void fault_runs_free(struct fault_runs *runs);
/* Before the first drain: an event that reports every fault, and is off during long sweeps. */
void fault_runs_add_switch(struct fault_runs *runs, int fd);
/*
 * Adds an EVENT_FAULT for each run in the ring, and an OBJECT_FAULT_LOSS if the ring has been full.
 * The exits of threads are passed on too.
 * Once the buffer has `most_bytes`, the other records stay in the ring.
 * Returns true during a long sweep. It then has to be called again soon, to see that end.
 */
bool fault_runs_drain(struct fault_runs *runs, const struct ring *ring,
		      struct ring_scratch *scratch, struct eventbuf *buffer, size_t most_bytes);
