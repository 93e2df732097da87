#include "common/collect/loops.h"

#include "common/model/touches.h"

#include <math.h>

#define MOST_LOOPS 1024
#define MOST_LATEST 2048
#define MOST_COUNTS 32768

/* In a shorter time the interrupt itself counts, and in a longer one an array can start again. */
#define SHORTEST_GAP_NS 60000
#define LONGEST_GAP_NS 700000
/* Of the time between two ticks, the interrupt takes about this much. */
#define INTERRUPT_NS 6000
#define KEPT_PAIRS 48
/* One loop can serve small and large arrays, so a tick goes by the pairs nearest to it in memory.
 */
#define NEAREST_PAIRS 9
/* A pace is believed if so many of those, and about half of them, are within this factor of it. */
#define AGREEING_PAIRS 2
#define AGREEMENT 1.3
/* A marker that has moved so much faster than the loop can run has jumped. */
#define FASTEST 1.6

/* The addresses of an instruction that can miss the cache span at least this. */
#define WIDE_BYTES (UINT64_C(1) << 20)
#define MOST_SCATTERED 8
/* A line that no prefetcher has fetched costs as much as so many bytes of a stream. */
#define SCATTERED_BYTES 512
#define TICKS_TO_TELL_WIDTH 4
/* Streams move alike if the iterations that they tell of differ by less than this share. */
#define ALIKE 0.1

#define BLOCK_BYTES 64
/* An access that hits draws about this share of the ticks at non-memory instructions in three
 * blocks. */
#define HIT_SHARE 0.6
/* One tick with none around it shows nothing yet. */
#define UNSEEN_NEIGHBOURS 0.7
#define DOUBT_OF_HITS 0.6
/* One instruction can be a whole loop, as a string copy is. */
#define DOUBT_WITHOUT_LOOP 0.2

struct pair {
	uint64_t near;
	float busy; /* The share of the time that the loop needs on cached data; NAN if it failed.
		     */
	float bytes_per_ns;
};

struct loop {
	uint64_t ticks, wide_ticks;
	uint64_t jumping_ticks; /* Of the wide ones, those at no stream. */
	double turn;		/* From 0 to 1: which stream gets the next tick. */
	size_t pair_count;
	struct pair pairs[KEPT_PAIRS];
};

struct latest {
	uint64_t time, near;
	struct progress progress;
	struct scattered {
		uint64_t key, lowest, highest, last;
	} stores[MOST_SCATTERED];
};

static bool is_stream(const struct mark *mark)
{
	return op_is_memory(mark->marker.op);
}

static bool is_close(const struct mark *mark, uint64_t address)
{
	const uint64_t reach = 4UL * CACHE_LINE_BYTES + 3 * (uint64_t)llabs(mark->step);

	return is_stream(mark) && address - mark->position + reach < 2 * reach;
}

/* NAN if the earlier tick did not show that marker. */
static double iterations_since(const struct latest *before, const struct mark *mark)
{
	for (size_t i = 0; i < before->progress.count; i++) {
		const struct mark *old = &before->progress.marks[i];

		if (old->marker.key == mark->marker.key && old->step == mark->step)
			return (double)(int64_t)(mark->position - old->position) /
			       (double)mark->step;
	}
	return NAN;
}

/* What each stream that has made so many iterations takes from memory in one. Returns the sum. */
static double weigh_streams(const struct latest *before, const struct progress *now,
			    double iterations, double *bytes)
{
	double sum = 0;

	for (size_t i = 0; i < now->count; i++) {
		const struct mark *mark = &now->marks[i];

		bytes[i] = 0;
		if (is_stream(mark) &&
		    fabs(iterations_since(before, mark) - iterations) <= ALIKE * fabs(iterations))
			bytes[i] = (double)mark_bytes(mark);
		for (size_t j = 0; j < i; j++)
			if (bytes[j] > 0 && is_close(&now->marks[j], mark->position))
				bytes[i] = 0;
		sum += bytes[i];
	}
	return sum;
}

/* The marker that has come furthest is believed, since the others may have started again. */
static void add_pair(struct loop *loop, const struct latest *before, const struct latest *now,
		     double cached_ns)
{
	const double gap = (double)(now->time - before->time - INTERRUPT_NS);
	double iterations = 0, bytes[MOST_MARKERS];
	bool compared = false;

	for (size_t i = 0; i < now->progress.count; i++) {
		const double made = iterations_since(before, &now->progress.marks[i]);

		compared |= !isnan(made);
		if (made * cached_ns <= FASTEST * gap)
			iterations = fmax(iterations, made);
	}
	if (compared)
		loop->pairs[loop->pair_count++ % KEPT_PAIRS] = (struct pair){
			now->near ? now->near : before->near,
			iterations > 0 ? (float)(iterations * cached_ns / gap) : NAN,
			(float)(iterations *
				weigh_streams(before, &now->progress, iterations, bytes) / gap),
		};
}

/* Takes turns among the first `count` by their bytes. Returns `count` for the rest of the sum. */
static size_t pick(struct loop *loop, const double *bytes, size_t count, double sum)
{
	double left;
	size_t i = 0;

	loop->turn = fmod(loop->turn + (sqrt(5) - 1) / 2, 1);
	left = sum * loop->turn;
	while (i < count && (left -= bytes[i]) >= 0)
		i++;
	return i;
}

static void hand_over(struct sample *sample, const struct mark *mark)
{
	sample->ip = mark->marker.key;
	sample->op = mark->marker.op;
	sample->addr = mark->position;
	sample->array_start = false;
	sample->flags &= (uint8_t) ~(SAMPLE_MODIFIES | SAMPLE_INEXACT);
	sample->flags |= mark->marker.modifies && sample->op == OP_LOAD ? SAMPLE_MODIFIES : 0;
}

static struct scattered *find_store(struct latest *thread, const struct mark *mark)
{
	struct scattered *store = thread->stores;

	while (store->key && store->key != mark->marker.key &&
	       store + 1 < thread->stores + MOST_SCATTERED)
		store++;
	if (store->key != mark->marker.key)
		*store = (struct scattered){ mark->marker.key, mark->position, mark->position };
	return store;
}

/*
 * A store that misses retires at once. The wait shows at whichever later store finds the queue
 * full, or at a fence or a locked instruction. Returns whether it has handed the tick to such a
 * store.
 */
static bool blame_store(struct loop *loop, struct latest *thread, const struct scatter *scatter,
			double own_bytes, struct sample *sample)
{
	const size_t count = MIN(scatter->count, MOST_SCATTERED);
	double bytes[MOST_SCATTERED], sum = own_bytes;
	size_t chosen;
	bool repeated[MOST_SCATTERED];

	for (size_t i = 0; i < count; i++) {
		const struct mark *mark = &scatter->marks[i];
		struct scattered *store = find_store(thread, mark);

		repeated[i] = mark->position == store->last;
		*store = (struct scattered){ store->key, MIN(store->lowest, mark->position),
					     MAX(store->highest, mark->position), mark->position };
		/* An index that wraps round makes a stream look like this too. */
		bytes[i] = store->highest - store->lowest > WIDE_BYTES
				   ? fmin(fabs((double)mark->step), SCATTERED_BYTES)
				   : 0;
		for (size_t j = 0; j < i; j++)
			bytes[i] *= mark->position - scatter->marks[j].position + CACHE_LINE_BYTES >
				    2UL * CACHE_LINE_BYTES;
		sum += bytes[i];
	}
	chosen = count ? pick(loop, bytes, count, sum) : 0;
	if (chosen == count)
		return false;
	if (scatter->marks[chosen].marker.key != sample->ip || sample->op != OP_STORE) {
		hand_over(sample, &scatter->marks[chosen]);
		sample->flags |= SAMPLE_INEXACT;
		sample->gap = repeated[chosen] ? GAP_ADDRESS : GAP_NONE;
	}
	return true;
}

/* A core waits for all the streams at once, and the tick falls at whichever comes first. */
static void share(struct loop *loop, const struct latest *before, const struct progress *now,
		  const struct mark *own, struct sample *sample)
{
	double bytes[MOST_MARKERS];
	const double sum = weigh_streams(before, now, iterations_since(before, own), bytes);
	const size_t chosen = pick(loop, bytes, now->count, sum);

	if (chosen < now->count && !is_close(&now->marks[chosen], sample->addr))
		hand_over(sample, &now->marks[chosen]);
}

static size_t count_at(const struct intmap *counts, uint64_t key)
{
	return intmap_get_index(counts, key) + 1;
}

static void count_one(struct intmap *counts, uint64_t key)
{
	intmap_put_index(counts, key, count_at(counts, key));
}

static bool is_wide(const struct known_code *known, const struct sample *sample)
{
	return known->recipe.movement != MOVES_NOT &&
	       (known->ticks < TICKS_TO_TELL_WIDTH || known->highest - known->lowest > WIDE_BYTES ||
		sample->array_start);
}

static const struct mark *find_own_stream(const struct progress *progress,
					  const struct sample *sample)
{
	for (size_t i = 0; op_is_memory(sample->op) && i < progress->count; i++)
		if (is_close(&progress->marks[i], sample->addr))
			return &progress->marks[i];
	return NULL;
}

struct loop_tick loops_take(struct loops *loops, struct known_code *known,
			    const struct progress *progress, const struct scatter *scatter,
			    struct event *tick)
{
	const struct recipe *recipe = &known->recipe;
	struct sample *sample = &tick->sample;
	const struct mark *own = find_own_stream(progress, sample);
	struct loop_tick result = { .instruction = recipe->keeps_time ? recipe->instruction : 0,
				    recipe->cost,
				    .bytes = progress->bytes };
	bool wide = op_is_memory(sample->op) && is_wide(known, sample), handed;
	struct latest now, *before;
	struct loop *loop;

	if (recipe->op == OP_OTHER && !recipe->drains)
		count_one(&loops->in_block, recipe->instruction / BLOCK_BYTES);
	else
		count_one(&loops->at_access, recipe->instruction);
	if (!recipe->loop)
		return result;
	result.loop = loop = intmap_obtain(&loops->by_id, recipe->loop, sizeof(*loop), NULL);
	before = intmap_obtain(&loops->latest, hash_mix(recipe->loop << 16, (uint32_t)tick->tid),
			       sizeof(*before), NULL);
	handed = !(wide && sample->op == OP_LOAD) &&
		 blame_store(loop, before, scatter, wide && own ? (double)mark_bytes(own) : 0,
			     sample);
	wide |= handed;
	result.near = wide || sample->flags & SAMPLE_MODIFIES ? sample->addr : 0;
	if (progress->count && is_stream(progress->marks))
		result.near = progress->marks->position;
	now = *before;
	now.time = tick->time;
	now.near = result.near;
	now.progress = *progress;
	loop->ticks++;
	loop->wide_ticks += wide;
	loop->jumping_ticks += wide && (handed || recipe->movement != MOVES_BY_STEPS);
	known->ticks++;
	if (recipe->cost.ns > 0 && now.time >= before->time + SHORTEST_GAP_NS &&
	    now.time <= before->time + LONGEST_GAP_NS)
		add_pair(loop, before, &now, recipe->cost.ns);
	if (own && !handed)
		share(loop, before, progress, own, sample);
	*before = now;
	/* Beside accesses that jump about, a stream is slow because they hold it up. */
	result.streams = !handed && 2 * loop->jumping_ticks < loop->ticks &&
			 recipe->movement == MOVES_BY_STEPS &&
			 (!own || mark_bytes(own) == llabs(own->step));
	result.chases = !handed && recipe->movement == MOVES_BY_CHASING;
	return result;
}

/* Those that failed come last. */
static int compare_busy(const void *a, const void *b)
{
	return COMPARE(fminf(((const struct pair *)a)->busy, INFINITY),
		       fminf(((const struct pair *)b)->busy, INFINITY));
}

/*
 * The median of the nearest pairs; or one that has failed, if they do not agree. Ticks on different
 * laps go back as often as forward, and some of the rest agree by chance. So the more pairs fail
 * around the tick, the more have to agree: all, once half fail. Those far away are of other arrays.
 */
static struct pair find_pace(const struct loop *loop, uint64_t near)
{
	struct pair pairs[NEAREST_PAIRS + 1], median;
	const size_t kept = MIN(loop->pair_count, KEPT_PAIRS);
	size_t count = 0, good = 0, agreeing = 0, around = 0, failed = 0, needed;

	for (size_t i = 0; i < kept; i++) {
		struct pair pair = loop->pairs[i];
		size_t at = count;

		pair.near = MAX(pair.near, near) - MIN(pair.near, near);
		around += pair.near <= WIDE_BYTES;
		failed += pair.near <= WIDE_BYTES && isnan(pair.busy);
		for (; at && pairs[at - 1].near > pair.near; at--)
			pairs[at] = pairs[at - 1];
		pairs[at] = pair;
		count = MIN(count + 1, NEAREST_PAIRS);
	}
	qsort(pairs, count, sizeof(*pairs), compare_busy);
	while (good < count && !isnan(pairs[good].busy))
		good++;
	median = good ? pairs[good / 2] : (struct pair){ .busy = NAN };
	for (size_t i = 0; i < good; i++)
		agreeing += pairs[i].busy * AGREEMENT >= median.busy &&
			    pairs[i].busy <= median.busy * AGREEMENT;
	around = MAX(around, MAX(count, 1));
	needed = MIN(good * (around + 2 * failed) / (2 * around), good);
	return agreeing >= MAX(MAX(AGREEING_PAIRS, count / 2), needed)
		       ? median
		       : (struct pair){ .busy = NAN };
}

/* With no pace to go by: an access that misses draws far more ticks than the code around it. */
static struct pace_figures compare_with_neighbours(const struct loops *loops,
						   const struct loop_tick *tick)
{
	const uint64_t block = tick->instruction / BLOCK_BYTES;
	const double own = (double)count_at(&loops->at_access, tick->instruction);
	const double around =
		(double)(count_at(&loops->in_block, block - 1) + count_at(&loops->in_block, block) +
			 count_at(&loops->in_block, block + 1));
	const double hits = fmin(HIT_SHARE * (around + UNSEEN_NEIGHBOURS) / (own - 0.5), 1);
	const double doubt = fmax(hypot(DOUBT_OF_HITS * hits, 1 / sqrt(own)),
				  tick->loop ? 0 : DOUBT_WITHOUT_LOOP);

	/* A stream may be waiting for its own arithmetic, but it is no faster than that allows. */
	return (struct pace_figures){ (float)(1 - hits), tick->streams ? 1 : (float)doubt,
				      (float)(tick->bytes / tick->cost.ns), tick->streams };
}

void loops_judge(const struct loops *loops, const struct loop_tick *tick, struct sample *sample)
{
	const struct loop *loop = tick->loop;
	const struct pair pace = loop ? find_pace(loop, tick->near) : (struct pair){ .busy = NAN };
	const double own = (double)count_at(&loops->at_access, tick->instruction);
	double candidates;

	if (isnan(pace.busy)) {
		sample->pace = pace_encode(compare_with_neighbours(loops, tick));
		return;
	}
	/* Only the ticks at such accesses can be stalls, so those have to make up the loop's wait.
	 */
	candidates = fmax((double)loop->wide_ticks, own) / (double)loop->ticks;
	sample->pace = pace_encode((struct pace_figures){
		(float)((1 - pace.busy) / candidates),
		(float)((tick->cost.doubt * pace.busy + fmax(1 - pace.busy - candidates, 0)) /
			candidates),
		pace.bytes_per_ns, tick->streams,
		tick->chases
			? (float)(tick->cost.ns / pace.busy * fmin(own / (double)loop->ticks, 1))
			: 0 });
}

void loops_tidy(struct loops *loops)
{
	if (loops->by_id.count > MOST_LOOPS || loops->latest.count > MOST_LATEST ||
	    loops->at_access.count + loops->in_block.count > MOST_COUNTS)
		loops_clear(loops);
}

size_t loops_bytes(const struct loops *loops)
{
	return intmap_bytes(&loops->by_id, sizeof(struct loop)) +
	       intmap_bytes(&loops->latest, sizeof(struct latest)) +
	       intmap_bytes(&loops->at_access, 0) + intmap_bytes(&loops->in_block, 0);
}

void loops_clear(struct loops *loops)
{
	intmap_clear(&loops->by_id, free);
	intmap_clear(&loops->latest, free);
	intmap_clear(&loops->at_access, NULL);
	intmap_clear(&loops->in_block, NULL);
}
