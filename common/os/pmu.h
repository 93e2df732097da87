/* What sysfs says about a PMU: its type, and where each field goes in a perf_event_attr. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

struct pmu {
	const char *root; /* "" for this machine. */
	const char *name;
};

/* -1 if there is no such PMU. */
int pmu_type(const struct pmu *pmu);
/* Returns 0, -ENOENT if the PMU lacks the field, or -ERANGE if the value does not fit. */
int pmu_set(const struct pmu *pmu, struct perf_event_attr *attr, const char *field, uint64_t value);
