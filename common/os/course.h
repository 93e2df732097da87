/* A chain of pointers in one node's memory, on which every load misses the caches. */
#pragma once

#include "common/platform.h"

/* One line in each page, in random order, leaves the prefetchers nothing to learn. */
#define COURSE_LINES 256

/* A zeroed course has not been laid. */
struct course {
	char *pages;
	void *lines[COURSE_LINES];
};

/* Returns false, with nothing laid, if there is no memory; or if `check` and the node had none. */
bool course_lay(struct course *course, int node, bool check);
/* Pages can be moved or swapped out after they are laid. */
bool course_is_on(struct course *course, int node);
void course_free(struct course *course);

/* The mean time of a load in one round, from where the caller runs. */
double course_run(const struct course *course, const struct platform *platform);
