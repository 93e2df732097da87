/* AMD Zen: Instruction-Based Sampling, of ops and of instruction fetches. */
#pragma once

#include "common/platform.h"
#include "x86/cpu.h"

/* 1 to 6, or 0 for a processor whose counter codes are not known. */
int zen_generation(const struct cpu_id *cpu);

int zen_plan_op(const struct machine *machine, const struct event_settings *settings,
		struct plan *plan, struct error *error);
int zen_plan_fetch(const struct machine *machine, const struct event_settings *settings,
		   struct plan *plan, struct error *error);
/*
 * Adds the counters for fills, and the cache events if they are wanted, where the codes are known.
 */
void zen_plan_counters(const struct machine *machine, const struct event_settings *settings,
		       struct plan *plan);
