/* An allocation comes from the journal with an excerpt of its stack in place of a call chain. */
#pragma once

#include "common/perf/eventbuf.h"

/*
 * Adds it as an EVENT_FAULT, to be unwound as those are. The allocation's `chain` holds the address
 * of the excerpt, and then its words as preload/journal.h has them.
 */
void excerpt_add(struct eventbuf *pending, const struct event *allocation);
