/* What sysfs says about a PMU: its type, and where each field goes in a perf_event_attr. */
#pragma once

#include "common/util/file.h"
#include "common/util/idset.h"

#include <linux/perf_event.h>

struct pmu {
	const char *root; /* "" for this machine. */
	const char *name;
};

/* -1 if there is no such PMU. */
int pmu_type(const struct pmu *pmu);
/* Returns 0, -ENOENT if the PMU lacks the field, or -ERANGE if the value does not fit. */
int pmu_set(const struct pmu *pmu, struct perf_event_attr *attr, const char *field, uint64_t value);
/* Sets the type and fields of an event that the PMU names. Returns 0 or a negative errno. */
int pmu_set_event(const struct pmu *pmu, struct perf_event_attr *attr, const char *event);
/* One of its files, such as "cpus" or "caps/ldlat"; or NULL. The caller frees it. */
char *pmu_read(const struct pmu *pmu, const char *file);
/* The N of each PMU named PREFIX<N>. */
void pmu_list(struct numbers *found, const char *root, const char *prefix);
