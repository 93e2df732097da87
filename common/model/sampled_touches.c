#include "common/model/sampled_touches.h"

#include "common/util/clock.h"
#include "common/util/pagesize.h"

/* A thread that passes over memory has two samples of its faults within this time, and the
 * second for each huge page between them. After a burst of small faults, so many can go unsampled.
 */
#define PASS_NS (250 * NS_PER_MS)
#define HUGE_FAULT_NS (5 * NS_PER_MS)
#define MOST_UNSAMPLED_HUGE_PAGES 512

/* A block's first fault shows that its pages are new, and not those that were there before. */
static void renew_block(struct heap *heap, uint64_t address)
{
	const struct extent *found = extents_find(&heap->blocks, address);
	struct extent block;

	if (!found || found->faulted)
		return;
	block = *found;
	block.faulted = true;
	extents_put(&heap->blocks, &block);
	for (uint64_t at = block.start;
	     (found = extents_from(&heap->runs, at)) && found->start < block.end;) {
		at = found->end;
		if (found->time < block.time)
			extents_erase(&heap->runs, found->start, at);
	}
}

static bool are_one_pass(const struct heap *heap, const struct extent *a, const struct extent *b)
{
	const uint64_t pages =
		extent_distance(a, b->start) / huge_page_of(heap->common->page_bytes);

	return a->tid == b->tid && pages <= MOST_UNSAMPLED_HUGE_PAGES &&
	       MAX(a->time, b->time) - MIN(a->time, b->time) < PASS_NS + pages * HUGE_FAULT_NS;
}

/* Some faults come with only their instruction, or from the kernel with nothing. */
static bool is_part_of(const struct trace *part, const struct trace *whole)
{
	return !part ||
	       (whole && part->depth == 1 && part->frames[0].address == whole->frames[0].address);
}

/* A sample does not tell the size of its new page, but the step from the last one does. */
void sampled_touches_add(struct heap *heap, struct extent touch)
{
	struct neighbours near;

	renew_block(heap, touch.start);
	touch.start &= -heap->common->page_bytes;
	touch.end = touch.start + heap->common->page_bytes;
	near = extents_around(&heap->runs, touch.start);
	touch.huge = near.below && are_one_pass(heap, near.below, &touch) &&
		     extent_distance(near.below, touch.start) >
			     touch.weight * huge_page_of(heap->common->page_bytes) / 2;
	if (near.below && are_one_pass(heap, near.below, &touch) &&
	    is_part_of(touch.trace, near.below->trace))
		touch.trace = near.below->trace;
	extents_put(&heap->runs, &touch);
}

const struct extent *sampled_touches_find(const struct heap *heap, struct bounds bounds,
					  uint64_t address)
{
	const struct neighbours near = extents_around_in(&heap->runs, bounds, address);
	const struct extent *touch = extents_nearest(near, address);
	uint64_t reach;

	if (!touch || (near.below && near.above && are_one_pass(heap, near.below, near.above)))
		return touch;
	reach = touch->huge ? touch->weight * huge_page_of(heap->common->page_bytes)
			    : 2 * (touch->weight - UINT64_C(1)) * heap->common->page_bytes;
	return extent_distance(touch, address) <= reach ? touch : NULL;
}
