/* All that common/ knows of a processor architecture. Only the entry point picks a platform. */
#pragma once

#include "common/model/origin.h"
#include "common/util/error.h"

#include <linux/perf_event.h>

struct event_plan {
	const char *name; /* NULL if this machine has no such event. */
	/* Type, config, exclusions and the sample fields that this event adds to the usual ones. */
	struct perf_event_attr attr;
	uint64_t min_period, max_period, period_step;
	double peak_rate; /* Occurrences in a busy second, at most: it sets the first period. */
};

struct plan {
	struct origin origin;
	struct event_plan events[MEASURE_COUNT];
};

/* How to compute the address of the access that a tick interrupted. The platform owns it. */
struct recipe {
	uint64_t words[3];
};

/* How far a tick's address can be trusted. */
enum aim {
	AIM_EXACT,
	AIM_NEIGHBOUR, /* The load replaced its pointer: this is the next one it will follow. */
	AIM_BASE,      /* The load replaced its index: this is the start of the array. */
};

struct access {
	enum op op;
	enum aim aim;
	uint64_t address;
};

/* The code around a tick. */
#define CODE_BEFORE 48
#define CODE_AFTER 128

struct code {
	uint64_t ip;
	const uint8_t *at; /* The byte at ip. */
	size_t before, after;
};

struct platform {
	const char *const *sources; /* Best first; ends with NULL. */

	/*
	 * Chooses the events of a source from the sys/ and proc/ under `root`, and opens nothing.
	 * If the machine lacks the source, returns -ENODEV with the likely cause and remedy.
	 */
	int (*plan)(const char *source, const char *root, struct plan *plan, struct error *error);
	/* One line on the processor, for --probe. The caller frees it. */
	char *(*describe)(const char *root);

	struct recipe (*decode)(const struct code *code);
	/* `regs` are those of the plan's sample_regs_user. */
	struct access (*locate)(const struct recipe *recipe, const uint64_t *regs);

	/* Evicts lines from every cache, and returns when that is done. */
	void (*flush)(void *const *lines, size_t count);
};
