#include "common/stalls/hits.h"
#include "common/util/alloc.h"
#include "common/util/clock.h"

#include <math.h>

#define LINE_BYTES 64
/* Two ticks contend for a line if they are this near among its ticks, and in time. */
#define CONTENDING_TICKS 4
#define CONTENDING_NS (100 * NS_PER_MS)
/* Threads that take turns on a line in long runs look the same, and do not wait. */
#define CONTENTION_DOUBT 0.15F

/* With less of an area's ticks exact, those do not speak for the rest. */
#define LEAST_EXACT_SHARE 0.1
#define BORROWED_DOUBT 0.25F

/* A stream at this share of memory's pace can be waiting all the time. One at half that, a quarter.
 */
#define NEAR_MEMORY_PACE 0.6F
/* Some of the time at a load that misses would be needed anyway, and some that it costs is
 * elsewhere. */
#define DOUBT_WITH_PACE 0.04F
#define DOUBT_WITHOUT_PACE 0.1F /* As in recordings of release 3.0.0. */

/* As shares of the probe's time for a miss: a hit in the last cache, and the quickest hit and miss.
 */
#define HIT_TIME 0.22F
#define QUICKEST_HIT_TIME 0.11F
#define MISS_TIME 0.85F
/* Data of up to so many times the cache's size can fit it at a moment when the neighbours are
 * quiet. */
#define NEAR_CACHE 8

/* What the cache holds varies from one second to the next, but a chase's pace tells of the present.
 */
static void judge_chase(struct stall_tick *tick, float miss_ns)
{
	const float step = pace_decode(tick->pace).step_ns / miss_ns;
	const float cold = CLAMP((1 - HIT_TIME / step) / (1 - HIT_TIME / MISS_TIME), 0, 1);
	const float doubt = sqrtf(cold) * (1 - cold);

	if (!(step > 0) || isinf(step) ||
	    tick->bytes_in_use > NEAR_CACHE * (float)tick->cache_bytes)
		return;
	tick->cold[SMALLER_CACHE] = fmaxf(fminf(cold + doubt, 1), 1 - QUICKEST_HIT_TIME / step);
	tick->cold[LIKELY_CACHE] = cold;
	tick->cold[LARGER_CACHE] = fmaxf(cold - doubt, 0);
}

static int compare_lines(const void *left, const void *right)
{
	const struct stall_tick *a = left, *b = right;

	if (a->owner != b->owner)
		return COMPARE(a->owner, b->owner);
	return a->address / LINE_BYTES != b->address / LINE_BYTES ? COMPARE(a->address, b->address)
								  : COMPARE(a->time, b->time);
}

static bool contend(const struct stall_tick *a, const struct stall_tick *b)
{
	return a->owner == b->owner && a->address / LINE_BYTES == b->address / LINE_BYTES &&
	       a->thread != b->thread && a->cpu != b->cpu && (a->writes || b->writes) &&
	       b->time - a->time < CONTENDING_NS;
}

/* A line that one CPU writes while another uses it is dense, and yet in neither's cache. */
static void find_contention(struct stall_tick *ticks, size_t count)
{
	qsort(ticks, count, sizeof(*ticks), compare_lines);
	for (size_t i = 0; i < count; i++) {
		float chance = 0;

		for (size_t j = i - MIN(i, CONTENDING_TICKS);
		     j < MIN(count, i + CONTENDING_TICKS + 1); j++)
			if (contend(&ticks[MIN(i, j)], &ticks[MAX(i, j)]))
				chance = fmaxf(chance, ticks[j].presence);
		ticks[i].contended = chance > ticks[i].cold[LIKELY_CACHE];
		ticks[i].cold[SMALLER_CACHE] =
			fmaxf(ticks[i].cold[SMALLER_CACHE], fminf(2 * chance, 1));
		ticks[i].cold[LIKELY_CACHE] = fmaxf(ticks[i].cold[LIKELY_CACHE], chance);
		ticks[i].cold[LARGER_CACHE] = fmaxf(ticks[i].cold[LARGER_CACHE],
						    chance * chance * (1 - CONTENTION_DOUBT));
	}
}

struct lenders {
	float all, exact, cold[CACHE_SIZES];
};

static struct lenders *lenders_for(struct intmap *map, const struct stall_tick *tick, bool by_code)
{
	return intmap_obtain(
		map, hash_mix(hash_mix(tick->owner << 32, tick->area), by_code ? tick->ip : 0),
		sizeof(struct lenders), NULL);
}

/* A tick with no address of its own fares like those of its instruction, or else of its area. */
static void borrow_verdicts(struct stall_tick *ticks, size_t exact, size_t count)
{
	struct intmap map = { 0 };

	for (size_t i = 0; i < 2 * count; i++) {
		struct lenders *lenders = lenders_for(&map, &ticks[i / 2], i % 2);

		lenders->all++;
		lenders->exact += (float)(i / 2 < exact);
		for (int size = 0; size < CACHE_SIZES; size++)
			lenders->cold[size] += ticks[i / 2].cold[size];
	}
	for (struct stall_tick *tick = ticks + exact; tick < ticks + count; tick++) {
		const struct lenders *code = lenders_for(&map, tick, true);
		const struct lenders *lenders =
			code->exact > 0 ? code : lenders_for(&map, tick, false);
		const bool enough =
			code->exact > 0 || lenders->exact >= LEAST_EXACT_SHARE * lenders->all;
		const float doubt = enough ? BORROWED_DOUBT / sqrtf(fmaxf(code->exact, 1)) : 1;

		if (tick->array_bytes && tick->array_bytes <= tick->cache_bytes)
			continue;
		for (int size = 0; size < CACHE_SIZES; size++)
			tick->cold[size] = enough ? lenders->cold[size] / lenders->exact : 1;
		tick->cold[SMALLER_CACHE] = fminf(tick->cold[SMALLER_CACHE] + doubt, 1);
		tick->cold[LARGER_CACHE] = fmaxf(tick->cold[LARGER_CACHE] - doubt, 0);
	}
	intmap_clear(&map, free);
}

static void conclude(struct stall_tick *tick, float bytes_per_ns)
{
	const struct pace_figures pace = pace_decode(tick->pace);
	const float cold = tick->cold[LIKELY_CACHE];
	float share = 1, doubt = DOUBT_WITHOUT_PACE;

	if (!isnan(pace.waiting)) {
		share = pace.waiting;
		doubt = hypotf(DOUBT_WITH_PACE, pace.doubt);
	}
	if (pace.bytes_per_ns > 0 && bytes_per_ns > 0) {
		const float most = powf(pace.bytes_per_ns / bytes_per_ns / NEAR_MEMORY_PACE, 2);

		share = fminf(share, most);
		doubt = fminf(doubt, DOUBT_WITH_PACE + most);
	}
	if (tick->behind_stores)
		tick->cold[SMALLER_CACHE] = fmaxf(tick->cold[SMALLER_CACHE], share);
	tick->stalled = cold * share;
	tick->doubt = fminf(cold * doubt + share * fmaxf(tick->cold[SMALLER_CACHE] - cold,
							 cold - tick->cold[LARGER_CACHE]),
			    1);
}

static int compare_users(const void *left, const void *right)
{
	const struct stall_tick *a = left, *b = right;

	if (stall_tick_is_exact(a) != stall_tick_is_exact(b))
		return stall_tick_is_exact(a) ? -1 : 1;
	if (a->cache != b->cache)
		return COMPARE(a->cache, b->cache);
	return a->owner != b->owner ? COMPARE(a->owner, b->owner)
				    : COMPARE(a->position, b->position);
}

void stalls_estimate(struct stalls *stalls, struct stall_tick *ticks, size_t count,
		     struct memory_speed memory)
{
	size_t exact = 0;

	qsort(ticks, count, sizeof(*ticks), compare_users);
	while (exact < count && stall_tick_is_exact(&ticks[exact]))
		exact++;
	hits_estimate(stalls, ticks, exact);
	for (size_t i = 0; i < exact; i++)
		judge_chase(&ticks[i], (float)memory.miss_ns);
	find_contention(ticks, exact);
	if (exact < count)
		borrow_verdicts(ticks, exact, count);
	for (size_t i = 0; i < count; i++)
		conclude(&ticks[i], (float)memory.bytes_per_ns);
}
