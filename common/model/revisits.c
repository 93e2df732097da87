#include "common/model/revisits.h"

#include "common/util/clock.h"
#include "common/util/intmap.h"

/* Smaller places would have too few samples, and larger ones would hold many blocks of a heap. */
#define PLACE_BYTES (32 << 10)
/* Any thread stays with its data for a short while. */
#define SOONEST_NS (2 * NS_PER_MS)
#define LATEST_NS (100 * NS_PER_MS)
/* A place is hot at its third sample in a row with no longer gap than this. */
#define HOT_GAP_NS (400 * NS_PER_MS)
/* Many rounds' worth, so that few visits have their neighbours in time in another batch. */
#define MOST_OPEN 16384

void revisits_take(struct revisits *revisits, const struct event *sample, int node,
		   struct revisit_counts *counts)
{
	const uint64_t place =
		hash_mix((uint64_t)sample->pid << 40, sample->sample.addr / PLACE_BYTES);

	vec_add(&revisits->open, (struct open_visit){ { place, sample->time, node }, counts });
	if (revisits->open.count == MOST_OPEN)
		revisits_settle(revisits);
}

static int compare_times(const void *left, const void *right)
{
	const struct open_visit *a = left, *b = right;

	return COMPARE(a->visit.time, b->visit.time) ?: COMPARE(a->visit.node, b->visit.node);
}

static void count_visit(struct place_visit *slot, const struct open_visit *open)
{
	const struct place_visit before = *slot;
	const uint64_t gap =
		before.place == open->visit.place ? open->visit.time - before.time : UINT64_MAX;
	struct revisit_class *class;

	*slot = open->visit;
	slot->soon = gap <= HOT_GAP_NS;
	if (!open->counts)
		return;
	class = &open->counts->by_heat[before.soon && slot->soon ? REVISIT_HOT : REVISIT_COLD];
	class->samples++;
	for (int i = 0; i < REVISIT_GAPS; i++) {
		const bool within = gap >= SOONEST_NS && gap <= LATEST_NS >> (REVISIT_GAPS - 1 - i);

		class->revisits[i] += within;
		class->from_others[i] += within && before.node != slot->node;
	}
}

/* Samples come in runs from one CPU after another, and in that order any place seems to stay with a
 * node. */
void revisits_settle(struct revisits *revisits)
{
	vec_sort(&revisits->open, compare_times);
	vec_each(open, &revisits->open)
		count_visit(&revisits->latest[open->visit.place % ARRAY_SIZE(revisits->latest)],
			    open);
	revisits->open.count = 0;
}
