/* How long each CPU has been busy, and the clock that the kernel reports. */
#pragma once

#include "common/util/alloc.h"

struct cpu_rest {
	uint64_t read_at; /* 0 for a CPU that was offline. */
	uint64_t ns;	  /* Idle, or stolen by the hypervisor. */
};

struct cpuload {
	VEC(struct cpu_rest) cpus;
};

void cpuload_read(struct cpuload *load, const char *root);
struct cpu_rest cpuload_get(const struct cpuload *load, int cpu);
/* The time between two readings of a CPU, and the part of it that was busy. */
uint64_t cpuload_span_ns(struct cpu_rest from, struct cpu_rest to);
uint64_t cpuload_busy_ns(struct cpu_rest from, struct cpu_rest to);

/* The highest "cpu MHz" in /proc/cpuinfo, in Hz, or 0. An idle CPU reports a low one. */
double cpuload_reported_clock(const char *root);
