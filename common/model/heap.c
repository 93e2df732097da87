#include "common/model/heap.h"

#include "common/util/clock.h"
#include "common/util/pagesize.h"

/* For all processes. Past the first, samples are dropped, and past the second, blocks too. */
#define SAMPLES_BYTES_LIMIT ((size_t)40 << 20)
#define BLOCKS_BYTES_LIMIT ((size_t)48 << 20)
#define BYTES_LIMIT ((size_t)56 << 20)
/* A sampled small object names memory up to this many times what it stands for, within limits. */
#define SMALL_REACH 8
#define LEAST_SMALL_REACH (UINT64_C(64) << 10)
#define MOST_SMALL_REACH (UINT64_C(4) << 20)
/* A thread that passes over memory has two samples of its faults within this time, and the
 * second for each huge page between them. After a burst of small faults, so many can go unsampled.
 */
#define PASS_NS (250 * NS_PER_MS)
#define HUGE_FAULT_NS (5 * NS_PER_MS)
#define MOST_UNSAMPLED_HUGE_PAGES 512
#define ARRAY_PROBES 8

struct bounds {
	uint64_t start, end;
};

void heap_init(struct heap *heap, struct heaps *heaps)
{
	const struct extents empty = { &heaps->bytes };

	*heap = (struct heap){ empty, empty, empty, empty, heaps };
}

void heap_clear(struct heap *heap)
{
	extents_clear(&heap->blocks);
	extents_clear(&heap->small);
	extents_clear(&heap->mappings);
	extents_clear(&heap->touches);
	heap->preloaded = false;
}

void heap_inherit(struct heap *heap, const struct heap *parent)
{
	heap->preloaded = parent->preloaded;
	if (heap->common->bytes > BLOCKS_BYTES_LIMIT)
		return;
	extents_share(&heap->blocks, &parent->blocks);
	extents_share(&heap->small, &parent->small);
	extents_share(&heap->mappings, &parent->mappings);
	extents_share(&heap->touches, &parent->touches);
}

bool heaps_are_full(const struct heaps *heaps)
{
	return heaps->bytes >= SAMPLES_BYTES_LIMIT;
}

/* How many bytes of its site an allocation stands for. */
static uint64_t allocation_bytes(const struct extent *allocation)
{
	return MAX(allocation->end - allocation->start, allocation->weight);
}

static uint64_t distance(const struct extent *extent, uint64_t address)
{
	if (address < extent->start)
		return extent->start - address;
	return address < extent->end ? 0 : address - extent->end + 1;
}

/* A forked child's frees are nothing to the count of its parent's code. */
static void erase(struct extents *extents, struct bounds range, uint64_t process)
{
	for (uint64_t at = range.start; at < range.end;) {
		const struct extent *old = extents_from(extents, at);
		uint64_t gone;

		if (!old || old->start >= range.end)
			break;
		gone = old->weight ? allocation_bytes(old)
				   : MIN(old->end, range.end) - MAX(old->start, range.start);
		if (old->trace && old->trace->process == process)
			old->trace->live_bytes -= MIN(gone, old->trace->live_bytes);
		at = old->end;
	}
	extents_erase(extents, range.start, range.end);
}

static void allocate(struct extents *extents, const struct extent *made)
{
	extents_put(extents, made);
	if (made->trace)
		made->trace->live_bytes += allocation_bytes(made);
}

static void free_block(struct extents *extents, uint64_t address, uint64_t process)
{
	const struct extent *block = extents_find(extents, address);

	if (block && block->start == address)
		erase(extents, (struct bounds){ block->start, block->end }, process);
}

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
	     (found = extents_from(&heap->touches, at)) && found->start < block.end;) {
		at = found->end;
		if (found->time < block.time)
			extents_erase(&heap->touches, found->start, at);
	}
}

static bool are_one_pass(const struct heap *heap, const struct extent *a, const struct extent *b)
{
	const uint64_t pages = distance(a, b->start) / huge_page_of(heap->common->page_bytes);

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
static void add_touch(struct heap *heap, struct extent touch)
{
	struct neighbours near;

	renew_block(heap, touch.start);
	touch.start &= -heap->common->page_bytes;
	touch.end = touch.start + heap->common->page_bytes;
	near = extents_around(&heap->touches, touch.start);
	touch.huge = near.below && are_one_pass(heap, near.below, &touch) &&
		     distance(near.below, touch.start) >
			     touch.weight * huge_page_of(heap->common->page_bytes) / 2;
	if (near.below && are_one_pass(heap, near.below, &touch) &&
	    is_part_of(touch.trace, near.below->trace))
		touch.trace = near.below->trace;
	extents_put(&heap->touches, &touch);
}

static void apply(struct heap *heap, const struct heaps *heaps, enum object_event event,
		  struct extent made, uint64_t process)
{
	const struct bounds range = { made.start, made.end };
	const bool room = heaps->bytes < BLOCKS_BYTES_LIMIT, roomy = !heaps_are_full(heaps);
	/* A free with a size says that the process reports no more, so its blocks cannot be
	 * followed. */
	const bool goodbye = event == OBJECT_FREE && made.end > made.start;

	if (event == OBJECT_TOUCH && roomy)
		add_touch(heap, made);
	if (event == OBJECT_FREE && !goodbye) {
		free_block(&heap->blocks, made.start, process);
		free_block(&heap->small, made.start, process);
	}
	if (!goodbye && (event < OBJECT_BLOCK || event > OBJECT_UNMAP))
		return;
	heap->preloaded &= !goodbye;
	erase(&heap->blocks, range, process);
	erase(&heap->small, range, process);
	if (goodbye || event >= OBJECT_MAPPING)
		erase(&heap->mappings, range, process);
	if (!goodbye && event >= OBJECT_MAPPING)
		extents_erase(&heap->touches, range.start, range.end);
	if (event == OBJECT_BLOCK && room)
		allocate(&heap->blocks, &made);
	else if (event == OBJECT_SMALL && roomy)
		allocate(&heap->small, &made);
	else if (event == OBJECT_MAPPING && room)
		allocate(&heap->mappings, &made);
}

/* Even a free can take memory, since a child then gets its own copy of what it had shared. */
void heap_apply(struct heap *heap, struct heaps *heaps, enum object_event event, struct extent made,
		uint64_t process)
{
	bool preloaded;

	apply(heap, heaps, event, made, process);
	preloaded = heap->preloaded || event == OBJECT_PRELOADED;
	if (heaps->bytes > BYTES_LIMIT) {
		heap_clear(heap);
		heaps->doubted_until = MAX(heaps->doubted_until, 1);
	}
	heap->preloaded = preloaded;
}

static const struct extent *within(const struct extent *extent, struct bounds bounds)
{
	return extent && extent->end > bounds.start && extent->start < bounds.end ? extent : NULL;
}

static const struct extent *nearest(struct neighbours near, uint64_t address)
{
	if (!near.below || !near.above)
		return near.below ? near.below : near.above;
	return distance(near.below, address) <= distance(near.above, address) ? near.below
									      : near.above;
}

static struct neighbours around(const struct extents *extents, struct bounds bounds,
				uint64_t address)
{
	const struct neighbours near = extents_around(extents, address);

	return (struct neighbours){ within(near.below, bounds), within(near.above, bounds) };
}

static const struct extent *find_small(const struct heap *heap, struct bounds bounds,
				       uint64_t address)
{
	const struct extent *small = nearest(around(&heap->small, bounds, address), address);

	return small && distance(small, address) <= CLAMP((uint64_t)SMALL_REACH * small->weight,
							  LEAST_SMALL_REACH, MOST_SMALL_REACH)
		       ? small
		       : NULL;
}

static const struct extent *find_touch(const struct heap *heap, struct bounds bounds,
				       uint64_t address)
{
	const struct neighbours near = around(&heap->touches, bounds, address);
	const struct extent *touch = nearest(near, address);
	uint64_t reach;

	if (!touch || (near.below && near.above && are_one_pass(heap, near.below, near.above)))
		return touch;
	reach = touch->huge ? touch->weight * huge_page_of(heap->common->page_bytes)
			    : 2 * (touch->weight - UINT64_C(1)) * heap->common->page_bytes;
	return distance(touch, address) <= reach ? touch : NULL;
}

/* Where only the array is known, so is its toucher if all of it has the same. */
static const struct extent *find_only_touch(const struct heap *heap, struct bounds array)
{
	const uint64_t step = (array.end - array.start) / ARRAY_PROBES;
	const struct extent *first = find_touch(heap, array, array.start + step / 2);

	for (uint64_t i = 1; first && i < ARRAY_PROBES; i++) {
		const struct extent *touch =
			find_touch(heap, array, array.start + step / 2 + i * step);

		if (!touch || touch->tid != first->tid)
			return NULL;
	}
	return first;
}

struct provenance heap_explain(const struct heap *heap, const struct mapping *mapping,
			       const struct sample *sample)
{
	const uint64_t address = sample->addr;
	const struct extent *mapped = extents_find(&heap->mappings, address);
	struct provenance found = { extents_find(&heap->blocks, address), NULL, OBJECT_BLOCK };
	const struct extent *holder = found.allocation ? found.allocation : mapped;
	/* A mapping that came and went between two looks at /proc has no end. */
	struct bounds bounds = { mapping->start, mapping->end ? mapping->end : GUEST_ADDRESS };

	if (holder)
		bounds = (struct bounds){ MAX(bounds.start, holder->start),
					  MIN(bounds.end, holder->end) };
	if (!found.allocation && mapping->end)
		found = (struct provenance){ find_small(heap, bounds, address), NULL,
					     OBJECT_SMALL };
	if (!found.allocation)
		found = (struct provenance){ mapped, NULL, OBJECT_MAPPING };
	/* A process's first fault on a file or on shared memory need not be what placed the page.
	 */
	if (mapping_is_anonymous(mapping) && (mapping->end || found.allocation))
		found.touch = sample->array_start ? find_only_touch(heap, bounds)
						  : find_touch(heap, bounds, address);
	return found;
}

void heap_mark(const struct heap *heap)
{
	const struct extents *all[] = { &heap->blocks, &heap->small, &heap->mappings,
					&heap->touches };

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		extents_each(extent, all[i])
			if (extent->trace)
				extent->trace->marked = true;
}
