/* All that common/ knows of a processor architecture. Only the entry point picks a platform. */
#pragma once

#include "common/model/origin.h"
#include "common/symbols/recipe.h"
#include "common/symbols/step.h"
#include "common/symbols/unwind.h"
#include "common/util/error.h"

#include <linux/perf_event.h>

/* Which event it is, on one PMU. */
struct event_code {
	uint32_t type;
	uint64_t config, config1;
	uint64_t leader; /* The config of an event that has to lead its group, or 0. */
};

struct event_plan {
	const char *name; /* NULL if this machine has no such event. */
	/* Type, config, exclusions and the sample fields that this event adds to the usual ones. */
	struct perf_event_attr attr;
	uint64_t leader;
	struct event_code other; /* On the plan's other CPUs. */
	uint64_t min_period, max_period, period_step;
	double peak_rate; /* Occurrences in a busy second, at most. */
	/*
	 * What the first period assumes instead, or 0. Where a filter can make the event a thousand
	 * times rarer, one sample of too long a period would outweigh the rest of its interval.
	 */
	double first_rate;
	/*
	 * It runs as two events of slightly different periods, each at about half the rate. They
	 * drift past each other, so some samples come close together at no cost.
	 */
	bool twinned;
};

enum toggle { TOGGLE_DEFAULT, TOGGLE_OFF, TOGGLE_ON };
enum modes { MODES_BOTH, MODES_USER, MODES_KERNEL };

/* What a view needs while it is open. A source that cannot give it carries on without. */
struct extra_events {
	bool every_level; /* Cache hits too, where the hardware would filter them out. */
	bool cache_events;
};

/* What is asked of the events. All zero is the default. */
struct event_settings {
	struct extra_events extras;
	uint32_t stack_bytes; /* To copy with each sample, for unwinding; 0 for frame pointers. */

	/* It is an error if the source lacks one of these. */
	enum toggle l3_misses_only, count_ops;
	enum modes modes;
	uint32_t least_latency; /* Cycles. */
	uint64_t period;	/* Fixed, whatever the budget. */
};

/* Completes a sample from its PERF_SAMPLE_RAW, which only the platform can read. */
struct raw_reader {
	void (*read)(unsigned int quirks, const void *raw, size_t size, struct sample *sample);
	unsigned int quirks;
};

struct plan {
	struct origin origin;
	struct event_plan events[MEASURE_COUNT];
	struct raw_reader raw;
	bool data_mappings;   /* The kernel is to report those too, and not only code. */
	char other_cpus[256]; /* On a hybrid processor, the list of those with the second PMU. */
};

/* For --probe: something that a source may or may not offer. */
struct feature {
	const char *source, *name;
	struct event_settings settings;
	unsigned int ability; /* That the plan must then have, or 0. */
};

enum direction { DIRECTION_READ, DIRECTION_WRITE, DIRECTION_BOTH };

struct traffic_counter {
	uint32_t type;
	uint64_t config;
	int cpu; /* It stands for the socket or die that it is in. */
	enum direction direction;
	unsigned int bytes;   /* For each count. */
	bool for_other_nodes; /* Its memory may be in nodes of that socket that have no CPUs. */
};

/* The memory controllers' counters. */
struct traffic_plan {
	const char *pmu; /* NULL if there are none. */
	VEC(struct traffic_counter) counters;
};

struct platform {
	const char *const *sources; /* Ends with NULL. */
	void (*plan_traffic)(const char *root, struct traffic_plan *plan);
	/* Known faults of this kernel and processor, a line each. The caller frees it. */
	char *(*warn)(const char *root);
	/* One line on the processor, for --probe. The caller frees it. */
	char *(*describe)(const char *root);

	/* A platform that has no source leaves out all that follows. */
	size_t automatic;		/* "auto" tries this many of the sources, in order. */
	const struct feature *features; /* Ends with one that has no name. */
	/*
	 * Chooses the events of a source from the sys/ and proc/ under `root`, and opens nothing.
	 * If the machine lacks the source, returns -ENODEV with the likely cause and remedy;
	 * if the source lacks something in `settings`, -ENOTSUP.
	 */
	int (*plan)(const char *source, const char *root, const struct event_settings *settings,
		    struct plan *plan, struct error *error);

	/* The recipe's lists go into `memory`. Its terms take the plan's sample_regs_user. */
	struct recipe (*decode)(const struct code *code, struct core_speeds *speeds,
				struct arena *memory);
	const struct register_layout *registers;
	const struct step_reader *steps;

	/* Evicts lines from every cache, and returns when that is done. */
	void (*flush)(void *const *lines, size_t count);
};

/* Each platform's folder defines it, and the Makefile links one of them. */
extern const struct platform this_platform;
