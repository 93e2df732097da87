/* Intel: PEBS load latency, and the counters for RMA and LMA. */
#pragma once

#include "common/platform.h"
#include "x86/cpu.h"

int intel_plan_pebs(const struct machine *machine, const struct event_settings *settings,
		    struct plan *plan, struct error *error);
/* Adds the counters for loads from DRAM, where the codes are known. */
void intel_plan_counters(const struct machine *machine, struct plan *plan);
