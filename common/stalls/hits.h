/* Tells the ticks that a cache served from the others, by how densely their addresses lie. */
#pragma once

#include "common/stalls/stalls.h"

/* Sets `cold`. The addresses are exact, and the ticks are sorted by cache, owner and position. */
void hits_estimate(struct stalls *stalls, struct stall_tick *ticks, size_t count);
