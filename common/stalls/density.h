/*
 * Which ranges of memory draw so many ticks that a cache must be serving them.
 *
 * A line can miss once for each turnover of the cache, so the time spent on misses is spread over
 * at least as many bytes as the cache holds. Ticks are few, so the count in one range says little.
 * But the counts of all ranges together say how many ranges have which density, and that gives
 * each count its odds. docs/sampling.md has the method and its errors.
 */
#pragma once

#include "common/stalls/stalls.h"

/* Ranges with at least this many ticks are told apart no further. */
#define DENSITY_COUNTS 64

struct density_histogram {
	double ranges[DENSITY_COUNTS + 1]; /* By their number of ticks, from 1. */
	double ticks;			   /* In all of them. */
	double cache_ranges[CACHE_SIZES];  /* How many ranges fill the cache. */
};

struct density_verdict {
	float hit[DENSITY_COUNTS + 1]; /* The chance that a range with so many ticks is cached. */
	double least_ticks;	       /* Past DENSITY_COUNTS, one with this many is. */
};

void density_judge(const struct density_histogram *histogram,
		   struct density_verdict verdicts[CACHE_SIZES]);
