#include "common/table/weighing.h"

#include "common/stats/cost.h"
#include "common/table/object_names.h"

#include <math.h>

/* Up to this, data fits the first cache of any processor. */
#define SMALL_BYTES (UINT64_C(32) << 10)
/* Up to this, a hit counts by the size of its data: a tile says less than the matrix. */
#define FULL_BYTES (UINT64_C(1) << 20)
/* All hits together weigh as much as so many stalled ticks, so they decide where those are few. */
#define HITS_WORTH 20
/* But a hit that counts in full weighs at least this share of a stall. */
#define LEAST_HIT 0.01

struct sampled_span {
	uint64_t low, high;
};

static uint64_t span_key(const struct snapshot *snapshot, const struct cell *cell)
{
	return HASH_WORDS(0, cell_owner(snapshot, cell), cell->key.area,
			  cell_use(snapshot, cell->key.use)->code.address);
}

/*
 * Stacks and globals hold both scalars and arrays, so what was not allocated is as large as the
 * range that its instruction covers.
 */
static uint64_t bytes_of(const struct snapshot *snapshot, const struct cell *cell,
			 const struct sampled_span *span)
{
	const struct object_use *use = cell_use(snapshot, cell->key.use);

	if (use->allocated)
		return snapshot->objects.bytes.items[use->allocated] ?: FULL_BYTES;
	/* The constants of a program or a library do not grow with the input. */
	if (use->gap == TOUCH_FILE && use->address)
		return 0;
	return !use->high || cell->key.flags & SAMPLE_INEXACT ? FULL_BYTES : span->high - span->low;
}

static void find_sizes(const struct snapshot *snapshot, struct use_weight *weights)
{
	AUTO(arena_free) struct arena memory = { 0 };
	AUTO_FREE struct intmap spans = { 0 };

	vec_each(cell, &snapshot->cells[BY_OBJECT]) {
		const struct object_use *use = cell_use(snapshot, cell->key.use);
		struct sampled_span *span =
			intmap_obtain(&spans, span_key(snapshot, cell), sizeof(*span), &memory);

		if (use->allocated)
			continue;
		span->low = span->high ? MIN(span->low, use->low) : use->low;
		span->high = MAX(span->high, use->high);
	}
	vec_each(cell, &snapshot->cells[BY_OBJECT]) {
		const uint64_t bytes =
			bytes_of(snapshot, cell, intmap_get(&spans, span_key(snapshot, cell)));

		weights++->size = bytes > SMALL_BYTES ? fmin((double)bytes / FULL_BYTES, 1) : 0;
	}
}

/* The hardware samples only what went to memory. */
static double stalled_share(const struct cell *cell)
{
	return cell->key.level == LEVEL_TICK && cell->weight > 0 ? cell->ns / cell->weight : 1;
}

static struct use_weight weigh_cell(const struct cell *cell, double size, double hit_weight)
{
	const double stalled = stalled_share(cell), hit = hit_weight * fmax(1 - stalled, 0);

	return (struct use_weight){
		.exposed = cell->weight * (size > 0 ? stalled + hit : stalled),
		.sheltered = size > 0 ? 0 : cell->weight * hit,
		.square = cell->square * (stalled + hit) * (stalled + hit),
		.stalled = cell->key.level == LEVEL_TICK ? cell->ns : 0,
		.size = size,
	};
}

/* In ticks of the usual length. One that came late stands for many, and is still one sample. */
static double length_of_stalls(const struct snapshot *snapshot)
{
	double count = 0, weight = 0, stalled = 0, square = 0;

	vec_each(cell, &snapshot->cells[BY_OBJECT]) {
		count += (double)cell->count;
		weight += cell->weight;
		stalled += stalled_share(cell) * cell->weight;
		square += stalled_share(cell) * cell->square;
	}
	return fmax(square / (stalled + weight / count) / (weight / count), 1);
}

struct use_weight *weighing_find(const struct snapshot *snapshot)
{
	const struct cell *cells = snapshot->cells[BY_OBJECT].items;
	const size_t count = snapshot->cells[BY_OBJECT].count;
	const double worth = HITS_WORTH * length_of_stalls(snapshot);
	struct use_weight *weights = xcalloc(count, sizeof(*weights));
	double large_hits = 0, small_hits = 0, sized_hits = 0, of_large, of_small;

	find_sizes(snapshot, weights);
	for (size_t i = 0; i < count; i++) {
		const double hits = (double)cells[i].count * fmax(1 - stalled_share(&cells[i]), 0);

		if (cell_locality(snapshot, &cells[i]) == NEITHER)
			continue;
		*(weights[i].size > 0 ? &large_hits : &small_hits) += hits;
		sized_hits += weights[i].size * hits;
	}
	of_large = fmax(worth / sized_hits, LEAST_HIT);
	/* Those on small data only make up for what the others lack. */
	of_small = fmax((HITS_WORTH - large_hits) / fmax(small_hits, HITS_WORTH), COST_OF_HIT);
	for (size_t i = 0; i < count; i++) {
		const double size = weights[i].size;

		weights[i] =
			weigh_cell(&cells[i], size, size > 0 ? fmin(size * of_large, 1) : of_small);
	}
	return weights;
}
