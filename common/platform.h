/* All that common/ knows of a processor architecture. Only the entry point picks a platform. */
#pragma once

#include "common/model/origin.h"
#include "common/symbols/unwind.h"
#include "common/util/error.h"

#include <linux/perf_event.h>

struct event_plan {
	const char *name; /* NULL if this machine has no such event. */
	/* Type, config, exclusions and the sample fields that this event adds to the usual ones. */
	struct perf_event_attr attr;
	uint64_t min_period, max_period, period_step;
	double peak_rate; /* Occurrences in a busy second, at most: it sets the first period. */
};

/* What the user, or the open view, asks of the events. */
struct wishes {
	bool every_level;     /* Cache hits too, where the hardware would filter them out. */
	uint32_t stack_bytes; /* To copy with each sample, for unwinding; 0 for frame pointers. */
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
	unsigned int back; /* How far before the IP its instruction starts. */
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
	int (*plan)(const char *source, const char *root, const struct wishes *wishes,
		    struct plan *plan, struct error *error);
	/* One line on the processor, for --probe. The caller frees it. */
	char *(*describe)(const char *root);

	struct recipe (*decode)(const struct code *code);
	/* `regs` are those of the plan's sample_regs_user. */
	struct access (*locate)(const struct recipe *recipe, const uint64_t *regs);
	/* Sets the registers and the stack's address from the same. */
	void (*prepare_unwind)(const uint64_t *regs, struct unwind_input *input);

	/* Evicts lines from every cache, and returns when that is done. */
	void (*flush)(void *const *lines, size_t count);
};
