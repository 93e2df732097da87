/* Which pages of one process were moved, from where and to where. */
#pragma once

#include "common/util/intmap.h"

/* Adjacent pages that went the same way. Nodes are ids. */
struct moved_run {
	uint64_t start;
	uint32_t pages;
	uint16_t from, to;
};

struct moved_runs {
	VEC(struct moved_run) list;
};

/* Adds one page, to the last run if it can. */
void moved_runs_add(struct moved_runs *runs, uint64_t address, int from, int to);
uint64_t moved_run_end(const struct moved_run *run);

/* Whether any run has the page, and none has it on that node before or after. */
bool moved_runs_miss(const struct moved_runs *runs, uint64_t address, int node);
/*
 * Where a page that is on `node` was before these moves, of which the newest is first. A move
 * counts only if the page is where that move put it.
 */
int moved_runs_origin(const struct moved_runs *runs, uint64_t address, int node);
/*
 * Removes the pages that the next move of them took to the same node again, since no origin depends
 * on those. `later` starts empty, is given a process's moves from the newest to the oldest, and has
 * values for the caller to free.
 */
void moved_runs_drop_repeated(struct moved_runs *runs, struct intmap *later);
