/* The recipe of each sampled instruction of a process. A zeroed cache is empty. */
#pragma once

#include "common/collect/peek.h"
#include "common/platform.h"

struct recipes {
	struct intmap by_ip;
	struct arena memory;
	uint64_t batch; /* Count it up for each batch of ticks. */
};

struct known_code {
	struct recipe recipe;
	uint64_t bytes_hash, read_in; /* The latter is a batch. */
	bool constant;		      /* Only a new mapping can change it. */
	/* Since it was last read, so a tick of this batch may be from either version. */
	bool changed;

	/* Of the ticks here. */
	uint64_t ticks, lowest, highest;
	uint64_t late_address, late_in; /* The last that rested on a later read, and its batch. */
};

struct decoder {
	const struct platform *platform;
	struct core_speeds speeds;
};

/* NULL if the code has to be read: it is new, or can change and was not read for this batch. */
struct known_code *recipes_find(const struct recipes *recipes, uint64_t ip);
/*
 * Reads the code from the tick's task. If that fails, it returns what was read last; or NULL,
 * with errno set. What it returned before is no longer valid.
 */
struct known_code *recipes_read(struct recipes *recipes, struct decoder *decoder,
				struct peeker *peeker, const struct event *tick, bool constant);
void recipes_clear(struct recipes *recipes);
