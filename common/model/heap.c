#include "common/model/heap.h"

#include "common/model/placers.h"
#include "common/model/sampled_touches.h"

/* For all processes. Past the first, first touches and small objects are dropped, and past the
 * second, blocks too. */
#define SAMPLES_BYTES_LIMIT ((size_t)40 << 20)
#define BLOCKS_BYTES_LIMIT ((size_t)48 << 20)
#define BYTES_LIMIT ((size_t)56 << 20)
/* A sampled small object names memory up to this many times what it stands for, within limits. */
#define SMALL_REACH 8
#define LEAST_SMALL_REACH (UINT64_C(64) << 10)
#define MOST_SMALL_REACH (UINT64_C(4) << 20)
#define ARRAY_PROBES 8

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
	extents_clear(&heap->runs);
	heap->preloaded = heap->seen_whole = heap->recycles = false;
}

void heap_inherit(struct heap *heap, const struct heap *parent)
{
	heap->preloaded = parent->preloaded;
	if (heap->common->bytes > BLOCKS_BYTES_LIMIT)
		return;
	heap->seen_whole = parent->seen_whole;
	heap->recycles = parent->recycles;
	extents_share(&heap->blocks, &parent->blocks);
	extents_share(&heap->small, &parent->small);
	extents_share(&heap->mappings, &parent->mappings);
	extents_share(&heap->runs, &parent->runs);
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

static void apply(struct heap *heap, const struct heaps *heaps, enum object_event event,
		  struct extent made, uint64_t process)
{
	const struct bounds range = { made.start, made.end };
	const bool room = heaps->bytes < BLOCKS_BYTES_LIMIT, roomy = !heaps_are_full(heaps);
	/* A free with a size says that the process reports no more, so its blocks cannot be
	 * followed. */
	const bool goodbye = event == OBJECT_FREE && made.end > made.start;

	if (event == OBJECT_TOUCH && roomy)
		sampled_touches_add(heap, made);
	if (event == OBJECT_DISCARD)
		placers_discard(heap, range, made.time);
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
		placers_discard(heap, range, heaps->every_fault ? made.time : UINT64_MAX);
	if (event == OBJECT_BLOCK && room)
		allocate(&heap->blocks, &made);
	else if (event == OBJECT_SMALL && roomy)
		allocate(&heap->small, &made);
	else if (event == OBJECT_MAPPING && room)
		allocate(&heap->mappings, &made);
}

static void populate(struct heap *heap, struct heaps *heaps, const struct extents *ranges,
		     const struct mapping *mapping, struct extent run)
{
	extents_each(range, ranges) {
		run.start = range->start;
		run.end = range->end;
		placers_add(heap, heaps, OBJECT_POPULATE, mapping, run);
	}
}

/* Even a free can take memory, since a child then gets its own copy of what it had shared. */
void heap_apply(struct heap *heap, struct heaps *heaps, const struct object_change *change,
		const struct mapping *mapping, struct extent made, uint64_t process)
{
	bool preloaded;

	if (object_event_places(change->event)) {
		/* Private memory goes by when a run ended, and shared memory by when it began. */
		made.time += mapping->shared ? 0 : change->lasted_ns;
		placers_add(heap, heaps, change->event, mapping, made);
	} else if (change->event == OBJECT_POPULATE_ALL) {
		populate(heap, heaps, &heap->blocks, mapping, made);
		populate(heap, heaps, &heap->mappings, mapping, made);
	} else if (change->event == OBJECT_MOVE) {
		placers_move(heap, change->from, (struct bounds){ made.start, made.end });
	} else {
		apply(heap, heaps, change->event, made, process);
	}
	preloaded = heap->preloaded || change->event == OBJECT_PRELOADED;
	if (heaps->bytes > BYTES_LIMIT) {
		heap_clear(heap);
		heaps->dropped = true;
		heaps->doubted_until = MAX(heaps->doubted_until, 1);
	}
	heap->preloaded = preloaded;
}

bool heaps_apply(struct heaps *heaps, const struct object_change *change, uint64_t time)
{
	if (change->event == OBJECT_WATCHING) {
		heaps->watching = true;
		heaps->every_fault = change->weight & WATCH_EVERY_FAULT;
		heaps->user_only = change->weight & WATCH_USER_ONLY;
	} else if (change->event == OBJECT_FAULTS_SKIPPED) {
		heaps->skipped = true;
	} else if (change->event == OBJECT_LOSS) {
		heaps->doubted_until = time;
	} else if (change->event == OBJECT_FAULT_LOSS) {
		heaps->lost_from = heaps->lost_until ? MIN(heaps->lost_from, time) : time;
		heaps->lost_until = MAX(heaps->lost_until, time + change->lasted_ns);
	} else {
		return change->event >= OBJECT_EVENTS;
	}
	return true;
}

static const struct extent *find_small(const struct heap *heap, struct bounds bounds,
				       uint64_t address)
{
	const struct extent *small =
		extents_nearest(extents_around_in(&heap->small, bounds, address), address);

	return small && extent_distance(small, address) <=
				       CLAMP((uint64_t)SMALL_REACH * small->weight,
					     LEAST_SMALL_REACH, MOST_SMALL_REACH)
		       ? small
		       : NULL;
}

/* What is around a sampled address. */
struct surroundings {
	const struct mapping *mapping;
	const struct extent *holder; /* Its block, or its reported mapping; or NULL. */
	struct bounds bounds;
};

static const struct extent *find_touch(const struct heap *heap, const struct surroundings *around,
				       uint64_t address, enum touch_gap *gap)
{
	const struct extent *touch = NULL;

	if (heap->common->every_fault)
		return placers_find(heap, around->mapping, around->holder, address, gap);
	if (mapping_is_anonymous(around->mapping) && (around->mapping->end || around->holder))
		touch = sampled_touches_find(heap, around->bounds, address);
	*gap = touch ? TOUCH_KNOWN : heap->common->watching ? TOUCH_UNSAMPLED : TOUCH_UNWATCHED;
	return touch;
}

/* Where only the array is known, so is its toucher if all of it has the same. */
static const struct extent *find_only_touch(const struct heap *heap,
					    const struct surroundings *array, enum touch_gap *gap)
{
	const uint64_t step = (array->bounds.end - array->bounds.start) / ARRAY_PROBES,
		       start = array->bounds.start + step / 2;
	const struct extent *first = find_touch(heap, array, start, gap);

	for (uint64_t i = 1; first && i < ARRAY_PROBES; i++) {
		const struct extent *touch = find_touch(heap, array, start + i * step, gap);

		if (touch && touch->tid != first->tid)
			*gap = TOUCH_INEXACT;
		if (*gap)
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
	struct surroundings around;

	if (holder)
		bounds = (struct bounds){ MAX(bounds.start, holder->start),
					  MIN(bounds.end, holder->end) };
	if (!found.allocation && mapping->end)
		found = (struct provenance){ find_small(heap, bounds, address), NULL,
					     OBJECT_SMALL };
	if (!found.allocation)
		found = (struct provenance){ mapped, NULL, OBJECT_MAPPING };
	around = (struct surroundings){ mapping, holder, bounds };
	if (address >= GUEST_ADDRESS)
		found.gap = TOUCH_FOREIGN;
	else if (sample->array_start)
		found.touch = find_only_touch(heap, &around, &found.gap);
	else
		found.touch = find_touch(heap, &around, address, &found.gap);
	return found;
}

void heap_mark(const struct heap *heap)
{
	const struct extents *all[] = { &heap->blocks, &heap->small, &heap->mappings, &heap->runs };

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		extents_each(extent, all[i])
			if (extent->trace)
				extent->trace->marked = true;
}
