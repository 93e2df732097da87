/* Applies a recipe to a tick: which address it waited for, and how far its loop had come. */
#pragma once

#include "common/collect/recipes.h"
#include "common/sys/maps.h"

/* A marker, as it stood at a tick. */
struct mark {
	struct marker marker;
	uint64_t position;
	int64_t step;
};

struct progress {
	size_t count;
	struct mark marks[MOST_MARKERS]; /* The streams come first. */
	double bytes; /* That its streams take from memory in an iteration, wherever they are. */
};

/* The next addresses of a loop's stores that jump about. */
struct scatter {
	size_t count;
	struct mark marks[MOST_MARKERS];
};

struct locator {
	const struct register_layout *layout;
	struct peeker *peeker; /* NULL if the process can no longer be read. */
	const struct maps *maps;
	struct intmap *steady_words; /* Its own, from batch to batch. Free the values. */
	uint64_t batch;
};

/* Sets the sample's instruction, op, address and flags. */
void locate_tick(const struct locator *locator, struct known_code *known, struct sample *sample,
		 struct progress *progress, struct scatter *scatter);
/* What an iteration takes from memory for one stream. */
int64_t mark_bytes(const struct mark *mark);
