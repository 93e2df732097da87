#include "common/model/stalls.h"

#include "common/model/density.h"
#include "common/util/alloc.h"
#include "common/util/clock.h"

#include <math.h>

/* Hot pages that lie scattered among cold ones show only in many ticks, so old ones are kept. */
#define HISTORY_TICKS 16384
#define ALL_HISTORIES_TICKS ((size_t)2 << 20)
#define HISTORY_NS (120 * NS_PER_S)
/* From a page to a quarter of the cache, each size of range is this many times the last. */
#define RANGE_GROWTH 4
/* A cache holds bytes, so this "page" is the same whatever the machine's are. */
#define SMALLEST_RANGE 4096

/* A hot set that moves on, as in a blocked algorithm, shows only among ticks close in time. */
#define NEIGHBOURS 8
#define CLOSE_NEIGHBOURS 4
/* A quarter of what a program fetches that misses on every line, one after the other. */
#define SLOW_BYTES_PER_NS 0.1

/* With less of an area's ticks exact, those do not speak for the rest. */
#define LEAST_EXACT_SHARE 0.1

struct past_tick {
	uint64_t address;
	uint64_t number; /* Counted from the process's first. */
};

struct tick_batch {
	uint64_t time, first;
};

struct tick_history {
	uint64_t key, ticks, until;
	VEC(struct past_tick) list; /* By address. */
	VEC(struct tick_batch) batches;
};

static void history_free(void *object)
{
	struct tick_history *history = object;

	vec_free(&history->list);
	vec_free(&history->batches);
	free(history);
}

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(((const struct past_tick *)a)->address,
		       ((const struct past_tick *)b)->address);
}

/* Returns the number of the oldest tick that is to stay. */
static uint64_t start_batch(struct tick_history *history, size_t room, uint64_t now)
{
	size_t kept = 0;

	vec_add(&history->batches, (struct tick_batch){ now, history->ticks });
	vec_each(batch, &history->batches)
		if (batch->time + HISTORY_NS > now)
			history->batches.items[kept++] = *batch;
	history->batches.count = kept;
	history->until = now;
	return MAX(history->batches.items[0].first, history->ticks - MIN(history->ticks, room));
}

static void remember(struct tick_history *history, const struct stall_tick *ticks, size_t count,
		     size_t most, uint64_t now)
{
	const uint64_t oldest = start_batch(history, most - MIN(count, most), now);
	AUTO_FREE struct past_tick *fresh = xreallocarray(NULL, count, sizeof(*fresh));
	size_t old = 0;

	for (size_t i = 0; i < count; i++)
		fresh[i] = (struct past_tick){ ticks[i].address, history->ticks++ };
	qsort(fresh, count, sizeof(*fresh), compare_addresses);
	vec_each(tick, &history->list)
		if (tick->number >= oldest)
			history->list.items[old++] = *tick;
	vec_reserve(&history->list, old + count);
	history->list.count = old + count;
	/* A merge from the top, which never overwrites what it has yet to move. */
	for (struct past_tick *list = history->list.items; count;) {
		struct past_tick *top = &list[old + count - 1];

		if (old && list[old - 1].address > fresh[count - 1].address)
			*top = list[--old];
		else
			*top = fresh[--count];
	}
}

struct tick_range {
	size_t first, end; /* In the history. */
	size_t ticks;	   /* Those that smaller ranges have not explained. */
	size_t hot_pages;
};

static float chance_of_hit(const struct tick_range *range, uint64_t size,
			   const struct density_verdict *verdict)
{
	/* Among pages that are mostly hot, one with few ticks was unlucky. */
	if (2 * range->hot_pages * SMALLEST_RANGE > size)
		return 1;
	return range->ticks < DENSITY_COUNTS
		       ? verdict->hit[range->ticks]
		       : (float)((double)range->ticks >= verdict->least_ticks);
}

/* Raises `hit`, which is beside the history, for the ticks in dense ranges of one size. */
static void judge_ranges(const struct tick_history *history, uint64_t size, uint64_t cache_bytes,
			 float *hit, bool *in_block)
{
	struct density_histogram histogram = { .cache_ranges = (double)cache_bytes / (double)size };
	const struct past_tick *list = history->list.items;
	VEC(struct tick_range) ranges = { 0 };
	struct density_verdict verdict;

	for (size_t i = 0; i < history->list.count; i++) {
		const uint64_t step = i ? list[i].address ^ list[i - 1].address : UINT64_MAX;

		if (step >= size)
			vec_add(&ranges, (struct tick_range){ i });
		vec_last(&ranges)->end = i + 1;
		vec_last(&ranges)->ticks += hit[i] < 0.5;
		vec_last(&ranges)->hot_pages += hit[i] >= 0.5 && step >= SMALLEST_RANGE;
	}
	vec_each(range, &ranges) {
		histogram.ranges[MIN(range->ticks, DENSITY_COUNTS)]++;
		histogram.ticks += (double)range->ticks;
	}
	verdict = density_judge(&histogram);
	vec_each(range, &ranges) {
		const float chance = chance_of_hit(range, size, &verdict);

		for (size_t i = range->first; i < range->end; i++) {
			hit[i] = MAX(hit[i], chance);
			in_block[i] |= size > SMALLEST_RANGE && chance > 0.9;
		}
	}
	vec_free(&ranges);
}

static void judge_all_sizes(const struct tick_history *history, uint64_t cache_bytes, float *hit,
			    bool *in_block)
{
	for (size_t i = 0; i < history->list.count; i++)
		hit[i] = in_block[i];
	for (uint64_t size = SMALLEST_RANGE; size <= cache_bytes / 4; size *= RANGE_GROWTH)
		judge_ranges(history, size, cache_bytes, hit, in_block);
}

/*
 * The chance of a hit, beside the history; the caller frees it. A page with one tick could be a hot
 * one that was unlucky, so small ranges give a little of that chance to every tick. That is wrong
 * where the hot pages lie together: so those blocks are found first, and the rest judged again.
 */
static float *judge_history(const struct tick_history *history, uint64_t cache_bytes)
{
	AUTO_FREE bool *in_block = xcalloc(history->list.count, sizeof(*in_block));
	float *hit = xcalloc(history->list.count, sizeof(*hit));

	judge_all_sizes(history, cache_bytes, hit, in_block);
	if (memchr(in_block, true, history->list.count))
		judge_all_sizes(history, cache_bytes, hit, in_block);
	return hit;
}

static bool has_close_neighbours(const struct stall_tick *ticks, size_t count, size_t at)
{
	const uint64_t reach =
		MIN((uint64_t)(CLOSE_NEIGHBOURS * SLOW_BYTES_PER_NS * (double)ticks[at].period),
		    ticks[at].cache_bytes / 32);
	int close = 0;

	for (size_t i = at - MIN(at, NEIGHBOURS); i < MIN(count, at + NEIGHBOURS + 1); i++)
		close += i != at && ticks[i].address - ticks[at].address + reach < 2 * reach;
	return close >= CLOSE_NEIGHBOURS;
}

/* The ticks are of one process on one cache, and their addresses are exact. */
static void estimate_exact(struct stalls *stalls, const struct stall_tick *ticks, size_t count,
			   uint64_t now)
{
	const uint64_t key = hash_mix(hash_mix(0, ticks->process), ticks->cache);
	struct tick_history *history = intmap_get(&stalls->histories, key);
	AUTO_FREE float *hit = NULL;
	uint64_t first;

	if (!history) {
		history = xcalloc(1, sizeof(*history));
		history->key = key;
		intmap_put(&stalls->histories, key, history);
	}
	first = history->ticks;
	remember(history, ticks, count,
		 MIN(HISTORY_TICKS, ALL_HISTORIES_TICKS / stalls->histories.count), now);
	hit = judge_history(history, ticks->cache_bytes);
	for (size_t i = 0; i < history->list.count; i++) {
		const size_t at = history->list.items[i].number - first;

		if (at < count)
			*ticks[at].missed = has_close_neighbours(ticks, count, at) ? 0 : 1 - hit[i];
	}
}

struct area_ticks {
	double all, exact, missed;
};

/* An access to an array at an unknown index is taken to fare like the others in its area. */
static void estimate_arrays(const struct stall_tick *ticks, size_t exact, size_t count)
{
	struct intmap areas = { 0 };

	for (size_t i = 0; i < count; i++) {
		struct area_ticks *area = intmap_get(&areas, ticks[i].area);

		if (!area)
			intmap_put(&areas, ticks[i].area, area = xcalloc(1, sizeof(*area)));
		area->all++;
		area->exact += i < exact;
		area->missed += i < exact ? *ticks[i].missed : 0;
	}
	for (size_t i = exact; i < count; i++) {
		const struct area_ticks *area = intmap_get(&areas, ticks[i].area);

		if (ticks[i].array_bytes <= ticks[i].cache_bytes)
			*ticks[i].missed = 0;
		else if (area->exact >= LEAST_EXACT_SHARE * area->all)
			*ticks[i].missed = (float)(area->missed / area->exact);
		else
			*ticks[i].missed = 1;
	}
	intmap_clear(&areas, free);
}

static int compare_users(const struct stall_tick *a, const struct stall_tick *b)
{
	return a->process != b->process ? COMPARE(a->process, b->process)
					: COMPARE(a->cache, b->cache);
}

/* Within one user of a cache, the exact ticks come first and keep their order. */
static int compare_ticks(const void *left, const void *right)
{
	const struct stall_tick *a = left, *b = right;

	if (compare_users(a, b))
		return compare_users(a, b);
	return !a->array_bytes != !b->array_bytes ? COMPARE(a->array_bytes, b->array_bytes)
						  : COMPARE(a->missed, b->missed);
}

void stalls_estimate(struct stalls *stalls, struct stall_tick *ticks, size_t count, uint64_t now)
{
	if (count)
		qsort(ticks, count, sizeof(*ticks), compare_ticks);
	for (size_t first = 0, end = 0; first < count; first = end) {
		size_t exact = 0;

		for (; end < count && compare_users(&ticks[first], &ticks[end]) == 0; end++)
			exact += !ticks[end].array_bytes;
		if (exact)
			estimate_exact(stalls, ticks + first, exact, now);
		if (exact < end - first)
			estimate_arrays(ticks + first, exact, end - first);
	}
}

void stalls_expire(struct stalls *stalls, uint64_t now)
{
	const struct tick_history *history;
	VEC(uint64_t) old = { 0 };

	intmap_each(history, &stalls->histories)
		if (history->until + HISTORY_NS <= now)
			vec_add(&old, history->key);
	vec_each(key, &old)
		history_free(intmap_remove(&stalls->histories, *key));
	vec_free(&old);
}

void stalls_free(struct stalls *stalls)
{
	intmap_clear(&stalls->histories, history_free);
}
