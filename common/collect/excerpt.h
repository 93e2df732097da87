/*
 * An allocation comes from the journal with an excerpt of its stack in place of a call chain. The
 * excerpt is unwound in the way that a page fault's stack is: it goes ahead of the allocation as a
 * fault that stands for none, and the chain that comes out is given to the allocation.
 */
#pragma once

#include "common/perf/eventbuf.h"
#include "common/symbols/unwind.h"

/*
 * Adds both events. The allocation's `chain` holds the address of the excerpt, and then its words
 * as preload/journal.h has them.
 */
void excerpt_add(struct eventbuf *pending, const struct event *allocation,
		 const struct register_layout *layout);
/* If the resolved event is an excerpt, gives its chain to the next one and returns true. */
bool excerpt_pass_on(const struct event *resolved, struct event *next);
