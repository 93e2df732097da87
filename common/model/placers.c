#include "common/model/placers.h"

#include "common/util/pagesize.h"

#define FEWEST_FILES_TO_SWEEP 1024

/* The runs of memory that processes share, by their offset in it. */
struct shared_file {
	uint64_t key;
	struct extents runs;
};

/* A System V segment has its id for an inode, on the same device as other shared memory. */
static uint64_t file_key(const struct mapping *mapping)
{
	return HASH_WORDS(0, mapping->device, mapping->inode,
			  strncmp(mapping->name, "/SYSV", 5) == 0);
}

static bool begins(const struct trace *part, const struct trace *whole)
{
	if (!part || !whole || part->depth > whole->depth)
		return false;
	for (uint32_t i = 0; i < part->depth; i++)
		if (part->frames[i].address != whole->frames[i].address)
			return false;
	return true;
}

/* A run that was cut may have its whole call chain in only one of its parts. */
static void absorb(const struct heap *heap, struct extent *run, const struct extent *next)
{
	const uint64_t seam = next ? MAX(run->start, next->start) : 0;

	if (!next || next->tid != run->tid || next->node != run->node)
		return;
	if (next->trace != run->trace) {
		if (extents_find(&heap->blocks, seam - 1) != extents_find(&heap->blocks, seam))
			return;
		if (begins(run->trace, next->trace))
			run->trace = next->trace;
		else if (!begins(next->trace, run->trace))
			return;
	}
	run->start = MIN(run->start, next->start);
	run->end = MAX(run->end, next->end);
	run->time = MAX(run->time, next->time);
}

/* Runs from before a loss stay apart from later ones, since they may be out of date. */
static void put(struct heap *heap, struct extent run)
{
	const uint64_t lost_until = heap->common->lost_until;
	const struct extent *const sides[] = { extents_find(&heap->runs, run.start - 1),
					       extents_find(&heap->runs, run.end) };

	for (size_t i = 0; i < ARRAY_SIZE(sides); i++)
		if (sides[i] && (sides[i]->time > lost_until) == (run.time > lost_until))
			absorb(heap, &run, sides[i]);
	extents_put(&heap->runs, &run);
}

/* The part of the run from `at` on that is all in one old extent, or all in none. */
static struct extent next_piece(const struct extents *extents, struct extent run, uint64_t at,
				const struct extent **old)
{
	const struct extent *next = extents_from(extents, at);

	*old = next && next->start <= at ? next : NULL;
	run.start = at;
	if (next)
		run.end = MIN(run.end, *old ? next->end : next->start);
	return run;
}

/*
 * A fault on a page that is present made a copy of it, if that was the parent's or the page of
 * zeroes. After a fork, the parent's own pages fault without a copy once the child has gone.
 */
static bool replaces(const struct heap *heap, enum object_event event, const struct extent *old,
		     const struct extent *run)
{
	if (event == OBJECT_POPULATE)
		return !old;
	return old && (old->pid != run->pid || old->time > heap->forked_at);
}

static void add_private(struct heap *heap, enum object_event event, struct extent run)
{
	const struct extent *old = extents_from(&heap->runs, run.start);

	if (event == OBJECT_RUN) {
		heap->recycles |= old && old->start <= run.start && old->end >= run.end &&
				  run.end - run.start > heap->common->page_bytes;
		put(heap, run);
		return;
	}
	for (struct extent piece = { .end = run.start }; piece.end < run.end;) {
		piece = next_piece(&heap->runs, run, piece.end, &old);
		if (replaces(heap, event, old, &piece))
			put(heap, piece);
	}
}

/* Each process faults on a shared page, and the first one placed it. They can come in any order. */
static void add_shared(struct heaps *heaps, const struct mapping *mapping, struct extent run)
{
	const uint64_t key = file_key(mapping), shift = mapping->offset - mapping->start;
	struct shared_file *file = intmap_obtain(&heaps->files, key, sizeof(*file), NULL);
	const struct extent *old;

	if (!file->runs.bytes)
		heaps->bytes += sizeof(*file);
	file->key = key;
	file->runs.bytes = &heaps->bytes;
	run.start += shift;
	run.end += shift;
	for (struct extent piece = { .end = run.start }; piece.end < run.end;) {
		piece = next_piece(&file->runs, run, piece.end, &old);
		if (!old || old->time > run.time)
			extents_put(&file->runs, &piece);
	}
}

void placers_add(struct heap *heap, struct heaps *heaps, enum object_event event,
		 const struct mapping *mapping, struct extent run)
{
	run.start &= -heaps->page_bytes;
	run.end = roundup(run.end, heaps->page_bytes);
	if (heaps_are_full(heaps)) {
		heaps->dropped = true;
		if (event == OBJECT_RUN)
			extents_erase(&heap->runs, run.start, run.end);
	} else if (!mapping->shared) {
		add_private(heap, event, run);
	} else if (event != OBJECT_COPY && heap->seen_whole && !heaps->dropped) {
		add_shared(heaps, mapping, run);
	}
}

void placers_discard(struct heap *heap, struct bounds range, uint64_t time)
{
	const struct extent *old;

	/* A page that is only partly in the range stays at its start, and goes at its end. */
	range.start = roundup(range.start, heap->common->page_bytes);
	range.end = roundup(range.end, heap->common->page_bytes);
	for (uint64_t at = range.start;
	     at < range.end && (old = extents_from(&heap->runs, at)) && old->start < range.end;) {
		const uint64_t start = at;

		at = MIN(old->end, range.end);
		if (old->time <= time)
			extents_erase(&heap->runs, start, at);
	}
}

void placers_move(struct heap *heap, uint64_t from, struct bounds to)
{
	const uint64_t end = from + (to.end - to.start);
	AUTO_FREE VEC(struct extent) moved = { 0 };

	for (const struct extent *old = extents_from(&heap->runs, from); old && old->start < end;
	     old = extents_from(&heap->runs, old->end)) {
		vec_add(&moved, *old);
		vec_last(&moved)->start = MAX(old->start, from) - from + to.start;
		vec_last(&moved)->end = MIN(old->end, end) - from + to.start;
	}
	extents_erase(&heap->runs, from, end);
	extents_erase(&heap->runs, to.start, to.end);
	vec_each(run, &moved)
		extents_put(&heap->runs, run);
}

/*
 * A fault on a file's page that is cached already maps the pages around it too, so such faults lie
 * apart. Faults that place pages come on every one.
 */
static const struct extent *find_in_file(const struct extents *runs, uint64_t at, uint64_t page)
{
	return extents_find(runs, at - page) || extents_find(runs, at + page)
		       ? extents_find(runs, at)
		       : NULL;
}

/* Whether its page may have been given back, and the next fault on it lost. */
static bool may_be_stale(const struct heap *heap, const struct mapping *mapping,
			 const struct extent *holder, const struct extent *run)
{
	if (run->time > heap->common->lost_until)
		return false;
	if (holder)
		return run->time < holder->time && holder->time <= heap->common->lost_until;
	return !mapping->file && (heap->recycles || !heap->preloaded);
}

/*
 * Where no fault can have been missed, a page that had none came with a neighbour's, in a large
 * page whose size the kernel did not tell. Those are aligned.
 */
static const struct extent *find_large_page(const struct heap *heap, uint64_t address)
{
	const struct neighbours near = extents_around(&heap->runs, address);
	const uint64_t below = near.below ? (near.below->end - 1) ^ address : UINT64_MAX,
		       above = near.above ? near.above->start ^ address : UINT64_MAX;

	if (MIN(below, above) >= huge_page_of(heap->common->page_bytes))
		return NULL;
	return below < above ? near.below : near.above;
}

static enum touch_gap why_unseen(const struct heap *heap, const struct mapping *mapping,
				 const struct extent *holder)
{
	const struct heaps *heaps = heap->common;

	if (!mapping->shared && !mapping_is_anonymous(mapping))
		return TOUCH_FILE;
	if (!heap->seen_whole)
		return TOUCH_BEFORE;
	if (heaps->dropped)
		return TOUCH_NO_ROOM;
	if (heaps->lost_until > (holder ? holder->time : 0))
		return TOUCH_LOST;
	if (mapping->shared)
		return TOUCH_FILE;
	return heaps->user_only ? TOUCH_PRIVILEGE : TOUCH_NO_FAULT;
}

static const struct extent *find_shared(const struct heaps *heaps, const struct mapping *mapping,
					uint64_t address)
{
	const struct shared_file *file = intmap_get(&heaps->files, file_key(mapping));

	return file ? find_in_file(&file->runs, address - mapping->start + mapping->offset,
				   heaps->page_bytes)
		    : NULL;
}

const struct extent *placers_find(const struct heap *heap, const struct mapping *mapping,
				  const struct extent *holder, uint64_t address,
				  enum touch_gap *gap)
{
	const struct heaps *heaps = heap->common;
	const struct extent *run;

	if (mapping->shared)
		run = find_shared(heaps, mapping, address);
	else if (mapping_is_anonymous(mapping))
		run = extents_find(&heap->runs, address);
	else
		run = find_in_file(&heap->runs, address, heaps->page_bytes);
	/* On a shared page, an earlier fault may be among the lost. */
	if (run && (mapping->shared ? heaps->lost_until && run->time > heaps->lost_from
				    : may_be_stale(heap, mapping, holder, run))) {
		*gap = TOUCH_LOST;
		return NULL;
	}
	*gap = run ? TOUCH_KNOWN : why_unseen(heap, mapping, holder);
	if (heaps->skipped &&
	    (*gap == TOUCH_NO_FAULT || (*gap == TOUCH_PRIVILEGE && find_large_page(heap, address))))
		*gap = TOUCH_SKIPPED;
	if (*gap == TOUCH_NO_FAULT && (run = find_large_page(heap, address)))
		*gap = TOUCH_KNOWN;
	return run;
}

void placers_sweep_files(struct heaps *heaps, const struct areas *areas)
{
	AUTO_FREE struct intmap mapped = { 0 };
	struct shared_file *file;

	if (areas && heaps->files.count < FEWEST_FILES_TO_SWEEP && !heaps_are_full(heaps))
		return;
	for (uint32_t id = 0; areas && id < areas->pool.objects.count; id++) {
		const struct area *area = areas_get(areas, id);

		if (area && area->mapping.shared && !area->unmapped)
			intmap_add(&mapped, file_key(&area->mapping));
	}
	intmap_each_safe(file, &heaps->files) {
		if (intmap_get(&mapped, file->key))
			continue;
		extents_clear(&file->runs);
		heaps->bytes -= sizeof(*file);
		free(intmap_remove(&heaps->files, file->key));
	}
	if (!heaps->files.count)
		intmap_clear(&heaps->files, NULL);
}

void placers_mark_files(const struct heaps *heaps)
{
	const struct shared_file *file;

	intmap_each(file, &heaps->files)
		extents_each(run, &file->runs)
			if (run->trace)
				run->trace->marked = true;
}
