/* Tells the ticks that waited for memory from those that a cache served, by their addresses. */
#pragma once

#include "common/util/intmap.h"

#include <stdbool.h>

/* A tick at a memory instruction. */
struct stall_tick {
	uint64_t process; /* Its serial number. */
	uint64_t cache_bytes;
	uint32_t cache; /* Which last-level cache its CPU has. */
	uint32_t area;
	uint64_t address, period;
	/* If its address is only the start of an array: how long that can be at most. Else 0. */
	uint64_t array_bytes;
	float *missed; /* Where to put the chance that it waited for memory. */
};

/* The recent addresses of each process on each cache. A zeroed one has none. */
struct stalls {
	struct intmap histories;
};

/* Each CPU's ticks come in order of time. It reorders them. */
void stalls_estimate(struct stalls *stalls, struct stall_tick *ticks, size_t count, uint64_t now);
/* Forgets the processes that have had no tick for long. */
void stalls_expire(struct stalls *stalls, uint64_t now);
void stalls_free(struct stalls *stalls);
