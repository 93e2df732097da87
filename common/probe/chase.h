/* A chain of pointers in one node's memory, on which every load misses the caches. */
#pragma once

#include "common/platform.h"

/* One line in each page, in random order, leaves the prefetchers nothing to learn. */
#define CHASE_LINES 256

/* A zeroed chase has not been built. */
struct chase {
	char *pages;
	void *lines[CHASE_LINES];
};

/* Returns false, with nothing built, if there is no memory; or if `check` and the node had none. */
bool chase_build(struct chase *chase, int node, bool check);
/* Pages can be moved or swapped out after it is built. */
bool chase_is_on(struct chase *chase, int node);
void chase_free(struct chase *chase);

/* The mean time of a load in one round, from where the caller runs. */
double chase_run(const struct chase *chase, const struct platform *platform);
/* The bytes in a nanosecond at which one core reads its pages in order, when no cache has them. */
double chase_stream(const struct chase *chase, const struct platform *platform);
