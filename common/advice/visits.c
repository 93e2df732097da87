#include "common/advice/visits.h"

#include "common/util/clock.h"

#include <math.h>

#define MOST_VISITS 65536
/* One sample, five half-lives on. */
#define FAINTEST 0.03
#define ANY_PROCESS SIZE_MAX

static int compare_visits(const void *left, const void *right)
{
	const struct visit *a = left, *b = right;

	if (a->process != b->process)
		return COMPARE(a->process, b->process);
	if (a->area != b->area)
		return COMPARE(a->area, b->area);
	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	return a->place != b->place ? COMPARE(a->place, b->place)
				    : COMPARE(a->mem_node, b->mem_node);
}

static void fade(struct visits *visits, const struct snapshot *snapshot)
{
	const double seconds = (double)(snapshot->until_ns - visits->until_ns) / NS_PER_S;
	const double factor = exp2(-seconds / VISITS_HALF_LIFE_S);

	/* A snapshot that accumulates holds the earlier samples itself. */
	if (snapshot->from_ns < visits->until_ns)
		visits->list.count = 0;
	vec_each(visit, &visits->list) {
		visit->fresh = 0;
		visit->count *= factor;
		visit->weight *= factor;
		/* Not its square: a faded sample is to count as a part of one. */
		visit->square *= factor;
	}
}

static bool takes(const struct visits *visits, const struct snapshot *snapshot,
		  const struct cell *cell)
{
	const enum locality locality = cell_locality(snapshot, cell);

	if (visits->pages && (locality != REMOTE || cell->key.flags & SAMPLE_INEXACT))
		return false;
	/* Otherwise a spot that has lost its detail counts at its start. */
	return locality != NEITHER &&
	       (!visits->pages || spot_size(cell->key.spot) <= visits->piece_bytes) &&
	       cell->key.place != CELL_NO_NODE && cell->key.mem_node != CELL_NO_NODE;
}

static void merge(struct visits *visits)
{
	struct visit *sum = visits->list.items;

	vec_sort(&visits->list, compare_visits);
	for (size_t i = 1; i < visits->list.count; i++) {
		const struct visit *visit = &visits->list.items[i];

		if (compare_visits(sum, visit) != 0) {
			*++sum = *visit;
			continue;
		}
		sum->fresh += visit->fresh;
		sum->count += visit->count;
		sum->weight += visit->weight;
		sum->square += visit->square;
	}
	if (visits->list.count)
		visits->list.count = (size_t)(sum - visits->list.items) + 1;
}

static int compare_falling(const void *a, const void *b)
{
	return COMPARE(*(const double *)b, *(const double *)a);
}

static void forget(struct visits *visits)
{
	const size_t count = visits->list.count;
	size_t kept = 0, ties = MOST_VISITS;
	double least = FAINTEST;

	if (count > MOST_VISITS) {
		AUTO_FREE double *counts = xreallocarray(NULL, count, sizeof(double));

		for (size_t i = 0; i < count; i++)
			counts[i] = visits->list.items[i].count;
		qsort(counts, count, sizeof(double), compare_falling);
		least = fmax(counts[MOST_VISITS - 1], FAINTEST);
		for (size_t i = 0; counts[i] > least; i++)
			ties--;
	}
	vec_each(visit, &visits->list)
		if (visit->count > least || (visit->count == least && ties && ties--))
			visits->list.items[kept++] = *visit;
	visits->list.count = kept;
}

void visits_add_process(struct visits *visits, const struct snapshot *snapshot, size_t process)
{
	if (visits->until_ns && snapshot->until_ns <= visits->until_ns)
		return;
	fade(visits, snapshot);
	visits->until_ns = snapshot->until_ns;
	vec_each(cell, &snapshot->cells[BY_SPOT]) {
		const size_t owner = cell_owner(snapshot, cell);

		if ((process == ANY_PROCESS || process == owner) && takes(visits, snapshot, cell))
			vec_add(&visits->list,
				(struct visit){
					snapshot->processes.items[owner].serial,
					snapshot->areas.items[cell->key.area].serial,
					MAX(spot_start(cell->key.spot),
					    snapshot->areas.items[cell->key.area].mapping.start) &
						-visits->piece_bytes,
					cell->key.place, cell->key.mem_node, (uint32_t)cell->count,
					(double)cell->count, cell->weight, cell->square });
	}
	merge(visits);
	forget(visits);
}

void visits_add(struct visits *visits, const struct snapshot *snapshot)
{
	visits_add_process(visits, snapshot, ANY_PROCESS);
}

void visits_free(struct visits *visits)
{
	vec_free(&visits->list);
}

size_t visits_of_area(const struct visits *visits, const struct visit *first)
{
	const struct visit *end = first;

	while (end <= vec_last(&visits->list) && end->process == first->process &&
	       end->area == first->area)
		end++;
	return (size_t)(end - first);
}
