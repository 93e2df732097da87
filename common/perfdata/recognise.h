/* What an event in someone else's perf.data is, from its attr and the names in the file. */
#pragma once

#include "common/platform.h"

/* An event in a file that perf wrote. A name that the file does not give is "". */
struct recorded_event {
	const struct perf_event_attr *attr;
	const char *pmu, *cpuid;
};

/* Fills in what it knows of such an event, and leaves the rest as it is. */
void recognise_event(const struct recorded_event *event, struct origin *origin,
		     struct raw_reader *raw);
