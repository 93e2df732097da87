/* AMD Zen: Instruction-Based Sampling, and the core counters for RMA and LMA. */
#pragma once

#include "common/platform.h"
#include "x86/cpu.h"

/* 1 to 6, or 0 for a processor whose counter codes are not known. */
int zen_generation(const struct cpu_id *cpu);

int zen_plan_ibs(const struct cpu_id *cpu, const char *root, const struct wishes *wishes,
		 struct plan *plan, struct error *error);
/* Adds the fill counters, if this processor's codes are known. */
void zen_plan_fills(const struct cpu_id *cpu, struct plan *plan);
