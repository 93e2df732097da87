/*
 * Tells how much of each tick at a memory instruction was spent waiting for memory, and how sure
 * that is. docs/sampling.md has the method.
 */
#pragma once

#include "common/stalls/pace.h"
#include "common/util/intmap.h"

/* The size of the cache is never quite known, so each tick is judged for three. */
enum { SMALLER_CACHE, LIKELY_CACHE, LARGER_CACHE, CACHE_SIZES };

struct stall_tick {
	uint64_t owner; /* Whose memory it is: a process's, or a shared segment's. */
	uint64_t address, ip, time, period;
	uint64_t cache_bytes, stated_bytes; /* What can be used of the cache, and all of it. */
	uint32_t cache;			    /* Which last-level cache its CPU has. */
	uint32_t area, thread, cpu;
	/* If its address is only the start of an array: how long that can be at most. Else 0. */
	uint64_t array_bytes;
	bool repeated; /* Its address is a copy of another's. */
	bool writes;
	bool behind_stores; /* It may have waited for a store whose address is unknown. */
	struct tick_pace pace;
	float presence;	   /* The share of the time for which its thread was running. */
	uint32_t position; /* The caller's, which keeps the order of each CPU's ticks. */

	float cold[CACHE_SIZES]; /* The chance that no cache of that size had its line. */
	float bytes_in_use;	 /* By its owner. */
	bool contended;
	float stalled, doubt; /* The result: a share of the tick, give or take another. */
};

/* The recent addresses of each owner on each cache. A zeroed one has none. */
struct stalls {
	struct intmap histories;
};

/* As the probe has measured them, or 0. */
struct memory_speed {
	double bytes_per_ns, miss_ns;
};

/* It reorders the ticks. */
void stalls_estimate(struct stalls *stalls, struct stall_tick *ticks, size_t count,
		     struct memory_speed memory);
void stalls_free(struct stalls *stalls);

static inline bool stall_tick_is_exact(const struct stall_tick *tick)
{
	return !tick->array_bytes && !tick->repeated;
}
