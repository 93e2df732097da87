#include "common/stalls/hits.h"

#include "common/stalls/density.h"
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

/* The cache may be this many times smaller or larger than it seems. */
#define CACHE_DOUBT 2.0
/* Data that is this much larger than all of the cache mostly misses. */
#define PAST_CACHE 1.3
/* Whatever shares the cache, a process loads this much within a time slice and then keeps it. */
#define LEAST_CACHE_BYTES (2.0 * (1 << 20))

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
	size_t hot_pages[CACHE_SIZES];
};

static float chance_of_hit(const struct tick_range *range, uint64_t size, int cache,
			   const struct density_verdict *verdict)
{
	/* Among pages that are mostly hot, one with few ticks was unlucky. */
	if (2 * range->hot_pages[cache] * SMALLEST_RANGE > size)
		return 1;
	return range->ticks < DENSITY_COUNTS
		       ? verdict->hit[range->ticks]
		       : (float)((double)range->ticks >= verdict->least_ticks);
}

struct hit_chances {
	float chance[CACHE_SIZES];
	bool in_block;
};

/* Raises `hit`, which is beside the history, for the ticks in dense ranges of one size. */
static void judge_ranges(const struct tick_history *history, uint64_t size,
			 const double *cache_bytes, struct hit_chances *hit)
{
	struct density_histogram histogram = { 0 };
	const struct past_tick *list = history->list.items;
	VEC(struct tick_range) ranges = { 0 };
	struct density_verdict verdicts[CACHE_SIZES];

	for (size_t i = 0; i < history->list.count; i++) {
		const uint64_t step = i ? list[i].address ^ list[i - 1].address : UINT64_MAX;

		if (step >= size)
			vec_add(&ranges, (struct tick_range){ i });
		vec_last(&ranges)->end = i + 1;
		vec_last(&ranges)->ticks += hit[i].chance[LIKELY_CACHE] < 0.5;
		for (int cache = 0; cache < CACHE_SIZES && step >= SMALLEST_RANGE; cache++)
			vec_last(&ranges)->hot_pages[cache] += hit[i].chance[cache] >= 0.5;
	}
	vec_each(range, &ranges) {
		histogram.ranges[MIN(range->ticks, DENSITY_COUNTS)]++;
		histogram.ticks += (double)range->ticks;
	}
	for (int cache = 0; cache < CACHE_SIZES; cache++)
		histogram.cache_ranges[cache] = cache_bytes[cache] / (double)size;
	density_judge(&histogram, verdicts);
	vec_each(range, &ranges) {
		for (int cache = 0; cache < CACHE_SIZES; cache++) {
			const float chance = chance_of_hit(range, size, cache, &verdicts[cache]);

			for (size_t i = range->first; chance > 0 && i < range->end; i++) {
				hit[i].chance[cache] = MAX(hit[i].chance[cache], chance);
				hit[i].in_block |= cache == SMALLER_CACHE &&
						   size > SMALLEST_RANGE && chance > 0.9;
			}
		}
	}
	vec_free(&ranges);
}

/* Returns whether it has found hot blocks. */
static bool judge_all_sizes(const struct tick_history *history, const double *cache_bytes,
			    struct hit_chances *hit)
{
	bool found = false;

	for (size_t i = 0; i < history->list.count; i++)
		for (int cache = 0; cache < CACHE_SIZES; cache++)
			hit[i].chance[cache] = hit[i].in_block;
	for (uint64_t size = SMALLEST_RANGE; (double)size <= cache_bytes[LIKELY_CACHE] / 4;
	     size *= RANGE_GROWTH)
		judge_ranges(history, size, cache_bytes, hit);
	for (size_t i = 0; i < history->list.count; i++)
		found |= hit[i].in_block;
	return found;
}

/*
 * The chance of a hit, beside the history; the caller frees it. A page with one tick could be a hot
 * one that was unlucky, so small ranges give a little of that chance to every tick. That is wrong
 * where the hot pages lie together: so those blocks are found first, and the rest judged again.
 */
static struct hit_chances *judge_history(const struct tick_history *history,
					 const double *cache_bytes)
{
	struct hit_chances *hit = xcalloc(history->list.count, sizeof(*hit));

	if (judge_all_sizes(history, cache_bytes, hit))
		judge_all_sizes(history, cache_bytes, hit);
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

/* One owner's new ticks on one cache. */
struct tenant {
	struct stall_tick *ticks;
	size_t count;
	struct tick_history *history;
	double busy_ns, span_ns;
	double in_use;
	double held; /* Of the cache, the bytes that it has while it lives. */
};

static struct tenant admit(struct stalls *stalls, struct stall_tick *ticks, size_t count,
			   uint64_t now)
{
	const uint64_t key = hash_mix(hash_mix(0, ticks->owner), ticks->cache);
	struct tenant user = {
		ticks, 0, intmap_obtain(&stalls->histories, key, sizeof(*user.history), NULL)
	};
	uint64_t first = UINT64_MAX, last = 0;

	for (; user.count < count && ticks[user.count].owner == ticks->owner; user.count++) {
		user.busy_ns += (double)ticks[user.count].period;
		first = MIN(first, ticks[user.count].time);
		last = MAX(last, ticks[user.count].time);
	}
	user.span_ns = (double)(last - first) + (double)ticks->period;
	user.history->key = key;
	remember(user.history, ticks, user.count,
		 MIN(HISTORY_TICKS, ALL_HISTORIES_TICKS / stalls->histories.count), now);
	return user;
}

/* Chao's estimate: the pages with one tick and with two tell how many more have had none. */
static double bytes_in_use(const struct tick_history *history)
{
	const struct past_tick *list = history->list.items;
	double pages[4] = { 0 };

	for (size_t first = 0, end = 0; first < history->list.count; first = end) {
		while (end < history->list.count &&
		       (list[end].address ^ list[first].address) < SMALLEST_RANGE)
			end++;
		pages[MIN(end - first, 3)]++;
	}
	return SMALLEST_RANGE *
	       (pages[1] + pages[2] + pages[3] + pages[1] * (pages[1] - 1) / (2 * (pages[2] + 1)));
}

static void judge_user(const struct tenant *user, double cache_bytes)
{
	const struct tick_history *history = user->history;
	AUTO_FREE struct hit_chances *hit = judge_history(
		history, (double[]){ cache_bytes / CACHE_DOUBT, cache_bytes,
				     fmax(fmin(cache_bytes * CACHE_DOUBT,
					       PAST_CACHE * (double)user->ticks->stated_bytes),
					  cache_bytes) });
	/* Scattered pages that fit the cache may not have had a second tick yet. */
	const float too_few = (float)exp(-pow((double)history->list.count, 2) * SMALLEST_RANGE /
					 (2 * cache_bytes));

	for (size_t i = 0; i < history->list.count; i++) {
		const size_t at = history->list.items[i].number - (history->ticks - user->count);

		if (at < user->count)
			user->ticks[at].bytes_in_use = (float)user->in_use;
		if (at >= user->count || has_close_neighbours(user->ticks, user->count, at))
			continue;
		for (int cache = 0; cache < CACHE_SIZES; cache++)
			user->ticks[at].cold[cache] = 1 - hit[i].chance[cache];
		user->ticks[at].cold[LARGER_CACHE] *= 1 - too_few;
	}
}

/* Each user holds what it uses, but no more than its share by time. The rest is the others'. */
static void judge_cache(struct stalls *stalls, struct stall_tick *ticks, size_t count, uint64_t now)
{
	const double bytes = (double)ticks->cache_bytes;
	AUTO_FREE VEC(struct tenant) users = { 0 };
	double busy_ns = 0, span_ns = 0, held = 0;

	for (size_t at = 0; at < count; at += vec_last(&users)->count)
		vec_add(&users, admit(stalls, ticks + at, count - at, now));
	for (size_t i = 0; i < count; i++) {
		busy_ns += (double)ticks[i].period;
		span_ns = fmax(span_ns, (double)(now - ticks[i].time) + (double)ticks[i].period);
	}
	vec_each(user, &users) {
		user->in_use = bytes_in_use(user->history);
		user->held =
			fmin(user->in_use,
			     bytes * fmin(user->busy_ns / user->span_ns * span_ns / busy_ns, 1));
		held += user->held * user->span_ns / span_ns;
	}
	vec_each(user, &users)
		judge_user(user, fmax(fmin(bytes - held + user->held, bytes), LEAST_CACHE_BYTES));
}

/* Forgets the owners that have had no tick for long. */
static void expire(struct stalls *stalls, uint64_t now)
{
	const struct tick_history *history;

	intmap_each_safe(history, &stalls->histories)
		if (history->until + HISTORY_NS <= now)
			history_free(intmap_remove(&stalls->histories, history->key));
}

void hits_estimate(struct stalls *stalls, struct stall_tick *ticks, size_t count)
{
	uint64_t now = 0;

	for (size_t i = 0; i < count; i++)
		now = MAX(now, ticks[i].time);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && ticks[end].cache == ticks[first].cache)
			end++;
		judge_cache(stalls, ticks + first, end - first, now);
	}
	expire(stalls, now);
}

void stalls_free(struct stalls *stalls)
{
	intmap_clear(&stalls->histories, history_free);
}
