/* Which thread and code placed each page, from the runs of page faults: see docs/objects.md. */
#pragma once

#include "common/model/heap.h"

/* Takes a run, a copy or a populated range, in that mapping. */
void placers_add(struct heap *heap, struct heaps *heaps, enum object_event event,
		 const struct mapping *mapping, struct extent run);
/* The pages from `from` on are now in that range. */
void placers_move(struct heap *heap, uint64_t from, struct bounds to);
/* The pages that the range had at that time have been given back. */
void placers_discard(struct heap *heap, struct bounds range, uint64_t time);

/*
 * Returns NULL, and says why, if it is unknown. `holder` is the block or the reported mapping that
 * has the address, or NULL.
 */
const struct extent *placers_find(const struct heap *heap, const struct mapping *mapping,
				  const struct extent *holder, uint64_t address,
				  enum touch_gap *gap);

/* Once there are many, forgets the shared files that nobody maps. With no areas, forgets all. */
void placers_sweep_files(struct heaps *heaps, const struct areas *areas);
/* Marks the traces that shared files refer to. */
void placers_mark_files(const struct heaps *heaps);
