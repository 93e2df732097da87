/*
 * How long the collector rests between rounds. Pages have to be looked up before they are unmapped,
 * and code before its process ends; so where that often comes too late, rounds come sooner.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct round_report {
	size_t events;
	size_t samples, late; /* That were resolved: see `late` in struct program. */
	uint64_t cost_ns;     /* In CPU time. */
};

/* It starts zeroed, but for the first four members. */
struct cadence {
	bool narrow;   /* The scope is. */
	double scale;  /* Of the budget. */
	bool may_slow; /* Nothing needs a round each tenth of a second. */
	uint64_t interval_ns;
	uint64_t rest_ns, until, wary_until;
	double cost_ns;

	uint64_t counted_from;
	size_t samples, late, late_rounds;
};

/* Sets and returns `rest_ns`. */
uint64_t cadence_after_round(struct cadence *cadence, const struct round_report *round,
			     uint64_t now);
