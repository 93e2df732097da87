#include "common/advice/page_usage.h"

#include "common/advice/thresholds.h"
#include "common/advice/tick_choice.h"
#include "common/stats/cost.h"
#include "common/util/clock.h"

#include <math.h>

#define MOST_USES 65536

static int compare_uses(const void *left, const void *right)
{
	const struct page_use *a = left, *b = right;

	if (a->process != b->process)
		return COMPARE(a->process, b->process);
	if (a->area != b->area)
		return COMPARE(a->area, b->area);
	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	return a->place != b->place ? COMPARE(a->place, b->place)
				    : COMPARE(a->mem_node, b->mem_node);
}

static void fade(struct page_usage *usage, const struct snapshot *snapshot)
{
	const double seconds = (double)(snapshot->until_ns - usage->until_ns) / NS_PER_S;
	const double factor = exp2(-seconds / USAGE_HALF_LIFE_S);

	/* A snapshot that accumulates holds the earlier samples itself. */
	if (snapshot->from_ns < usage->until_ns)
		usage->list.count = 0;
	vec_each(use, &usage->list) {
		use->fresh = 0;
		use->count *= factor;
		use->weight *= factor;
		/* Not its square: a faded sample is to count as a part of one. */
		use->square *= factor;
	}
}

static bool takes(const struct page_usage *usage, const struct snapshot *snapshot,
		  const struct cell *cell)
{
	const enum locality locality = cell_locality(snapshot, cell);

	if (usage->pages && (locality != REMOTE || cell->key.flags & SAMPLE_INEXACT))
		return false;
	/* Otherwise a spot that has lost its detail counts at its start. */
	return locality != NEITHER &&
	       (!usage->pages || spot_size(cell->key.spot) <= usage->piece_bytes) &&
	       cell->key.place != CELL_NO_NODE && cell->key.mem_node != CELL_NO_NODE;
}

bool mapping_is_common(const struct mapping *mapping)
{
	return *mapping->name == '/';
}

bool mapping_is_small(const struct mapping *mapping)
{
	return mapping->end - mapping->start < SMALL_BYTES && !mapping_is_common(mapping);
}

static void add_use(struct page_usage *usage, const struct snapshot *snapshot,
		    const struct cell *cell)
{
	const struct snap_area *area = &snapshot->areas.items[cell->key.area];
	const struct cell cost = cell_by_cost(cell);
	const bool small =
		!usage->pages && cell->key.area >= AREA_FIRST && mapping_is_small(&area->mapping);

	vec_add(&usage->list,
		(struct page_use){
			cell_process(snapshot, cell)->serial, small ? SMALL_AREAS : area->serial,
			MAX(spot_start(cell->key.spot), area->mapping.start) & -usage->piece_bytes,
			cell->key.place, cell->key.mem_node, (uint32_t)cell->count,
			(double)cell->count, cost.weight, cost.square });
}

void page_usage_merge(struct page_usage *usage)
{
	struct page_use *sum = usage->list.items;

	vec_sort(&usage->list, compare_uses);
	for (size_t i = 1; i < usage->list.count; i++) {
		const struct page_use *use = &usage->list.items[i];

		if (compare_uses(sum, use) != 0) {
			*++sum = *use;
			continue;
		}
		sum->fresh += use->fresh;
		sum->count += use->count;
		sum->weight += use->weight;
		sum->square += use->square;
	}
	if (usage->list.count)
		usage->list.count = (size_t)(sum - usage->list.items) + 1;
}

static int compare_falling(const void *a, const void *b)
{
	return COMPARE(*(const double *)b, *(const double *)a);
}

static void forget(struct page_usage *usage)
{
	const size_t count = usage->list.count;
	size_t kept = 0, ties = MOST_USES;
	double least = FAINTEST;

	if (count > MOST_USES) {
		AUTO_FREE double *counts = xreallocarray(NULL, count, sizeof(double));

		for (size_t i = 0; i < count; i++)
			counts[i] = usage->list.items[i].count;
		qsort(counts, count, sizeof(double), compare_falling);
		least = fmax(counts[MOST_USES - 1], FAINTEST);
		for (size_t i = 0; counts[i] > least; i++)
			ties--;
	}
	vec_each(use, &usage->list) {
		const bool tie = use->count == least && ties;

		ties -= tie;
		if (use->count > least || tie)
			usage->list.items[kept++] = *use;
	}
	usage->list.count = kept;
}

void page_usage_add(struct page_usage *usage, const struct snapshot *snapshot)
{
	static const enum table_kind kinds[] = { BY_SPOT, BY_ADDED_TICK };
	AUTO_FREE bool *by_ticks = NULL;

	if (usage->until_ns && snapshot->until_ns <= usage->until_ns)
		return;
	fade(usage, snapshot);
	usage->until_ns = snapshot->until_ns;
	by_ticks = tick_choice_make(snapshot, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		vec_each(cell, &snapshot->cells[kinds[i]]) {
			const size_t owner = cell_owner(snapshot, cell);

			if (cell->key.spot &&
			    (by_ticks[owner] && !usage->pages) == (kinds[i] == BY_ADDED_TICK) &&
			    takes(usage, snapshot, cell))
				add_use(usage, snapshot, cell);
		}
	}
	page_usage_merge(usage);
	forget(usage);
}

void page_usage_free(struct page_usage *usage)
{
	vec_free(&usage->list);
}

size_t page_usage_of_area(const struct page_usage *usage, const struct page_use *first)
{
	const struct page_use *end = first;

	while (end <= vec_last(&usage->list) && end->process == first->process &&
	       end->area == first->area)
		end++;
	return (size_t)(end - first);
}
