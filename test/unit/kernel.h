/*
 * Fixture: a perf_event_open(2) that refuses what Linux refuses on a given processor. It follows
 * kernel/events/core.c and the drivers in arch/x86/events, and counts nothing. Until
 * kernel_start() the system calls are the real ones.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

/* The CPUs from this one up are the small cores of a hybrid processor. */
#define FIRST_SMALL_CPU 10000

/* The PMU of one kind of core. Sets of counters are masks. */
struct core_model {
	unsigned int most_precise; /* 0 without PEBS. */
	uint64_t loads;		   /* The config of the load-latency event. */
	uint64_t load_counters;	   /* Those that can count it. */
	uint64_t level3_counters;  /* If not 0, precise_ip 3 works only on these. */
	uint64_t least_period, least_level3_period;
	bool needs_aux;
};

struct kernel_model {
	int version; /* 612 for Linux 6.12. */
	const struct core_model *core, *small_core;
	bool has_ibs, has_l3missonly, has_ldlat;
	int current_cpu; /* What sched_getcpu() returns. */
};

void kernel_start(struct kernel_model model);
/* The descriptor of the ring that an event's records go to, or -1. */
int kernel_output_of(int fd);
