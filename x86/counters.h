/* The core counters that run beside any source. */
#pragma once

#include "common/platform.h"
#include "x86/cpu.h"

/* Adds whichever counters the processor and the kernel have. */
void counters_plan(const struct cpu_id *cpu, const char *root, struct plan *plan);
/* A raw event that counts cache fills from memory. */
struct event_plan counters_fills(const char *name, uint64_t config);
