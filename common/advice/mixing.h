/*
 * How far several nodes use the same pages: the chance that two accesses to one page come from
 * different nodes. No less than half of that share, and no more than all of it, stays remote if
 * each page goes to its heaviest user. Most pages have no sample, so the nearest samples stand in.
 */
#pragma once

#include "common/model/snapshot.h"
#include "common/stats/estimate.h"

/* The samples from one node to one page. */
struct page_point {
	uint64_t space, offset; /* Processes that map the same thing have the same space. */
	const struct cell *cell;
	double weight;
	double distance,
		mixed; /* To its nearest samples; and the share of those from other nodes. */
};

struct mixing {
	VEC(struct page_point) points; /* By space and offset. */
};

/* `forked` tells of each area whether relatives have the same pages at the same addresses. */
void mixing_find(struct mixing *mixing, const struct snapshot *snapshot, const bool *forked);
/* Of some of those points, in the same order. All is NAN if they are too few. */
struct estimate mixing_of(const struct page_point *const *points, size_t count);
/* Whether many are on pages that nodes share, and none is in a mapping that was seen to be written.
 */
bool mixing_is_only_read(const struct page_point *const *points, size_t count,
			 const struct snapshot *snapshot);
