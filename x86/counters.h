/* The core counters that run beside any source. */
#pragma once

#include "common/platform.h"
#include "common/sys/pmu.h"
#include "x86/cpu.h"

/* A name is NULL where there is no such PMU. Only a hybrid processor has the other. */
struct core_pmus {
	struct pmu main, other;
};

struct core_pmus counters_find_pmus(const char *root);
/* A hybrid processor has a PMU for each kind of core, even for a kind that is turned off. */
bool counters_have_cpus(const struct pmu *pmu);

/* Adds whichever counters the processor and the kernel have. */
void counters_plan(const struct machine *machine, const struct event_settings *settings,
		   struct plan *plan);
/* An event of the core PMU, by its code. */
struct event_plan counters_raw(const char *name, uint64_t config);
