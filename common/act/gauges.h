/* Reads every service's gauges, from a window's snapshot and from the scheduler's counts. */
#pragma once

#include "common/act/reading.h"
#include "common/advice/assessment.h"

/* It starts zeroed, but for the root. */
struct gauges {
	const char *root;
	uint64_t from_ns;      /* Of the window. */
	struct intmap threads; /* Their counts when they were first seen in it, by thread id. */
};

/* Sets all of an empty reading but `sure` and its proposals. Call it for each snapshot. */
void gauges_read(struct gauges *gauges, struct reading *reading, const struct snapshot *snapshot);
void gauges_free(struct gauges *gauges);

struct party party_of(const struct workload *workload);
