/*
 * Most pages have one sample or none, and would seem to have one user. So no sample has a say in
 * where its own page goes: the others around it choose, and it only tests their choice. Several
 * widths of "around" are tried, and each object keeps the one that serves it best.
 */
#include "common/table/floors.h"

#include "common/model/inventory.h"
#include "common/stats/cost.h"

#include <math.h>

/* How many sampled pages on each side have a vote. Few follow a fine partition, and many tell the
 * heavier of two users. */
static const size_t widths[] = { 64, 16, 4, 1 };

#define WIDTHS ARRAY_SIZE(widths)
/* The last trial goes by the place in a block, which also serves blocks that come and go. It does
 * not hold for a block that took over another's pages. */
#define BY_BIN WIDTHS
#define TRIALS (WIDTHS + 1)
/* Of an object's weight. A trial that tested less does not speak for it. */
#define LEAST_TESTED 0.1
/* A later trial has to miss less than this share of what the best did, or it may just be lucky. */
#define CLEARLY_BETTER 0.7
/* Of an object's samples. It is only read if it has fewer writes, beside those that filled it. */
#define LEAST_WRITES 0.01
#define MOST_FILLS 0.25
/* A write that is so close to the instruction of the first touch is in the same loop. */
#define LOOP_BYTES 128
/* Votes that differ by less than this share are a tie. */
#define ROUNDING 1e-9

struct floor_trial {
	double tested, missed;
};

/* The samples from one node to one page, or to one bin. */
struct sampled_page {
	uint64_t space, offset;
	int node;
	double weight, samples;
	struct floor_trial
		results[WIDTHS]; /* Its own, and in the end also those of the points before it. */
};

struct points {
	VEC(struct sampled_page) list;
	int nodes;
};

struct object_trials {
	struct floor_trial trials[TRIALS];
	double weight, remote;
	double samples, writes, fills; /* Counts. */
};

static double weight_of(const struct floor_input *input, const struct cell *cell)
{
	return input->by_stalls ? cell_by_cost(cell).weight : cell->weight;
}

static int compare_points(const void *left, const void *right)
{
	const struct sampled_page *a = left, *b = right;

	return COMPARE(a->space, b->space) ?: COMPARE(a->offset, b->offset);
}

static int compare_by_node(const void *left, const void *right)
{
	const struct sampled_page *a = left, *b = right;

	return COMPARE(a->node, b->node) ?: compare_points(a, b);
}

/* Processes that share a segment have the same points. */
static struct sampled_page page_of(const struct snapshot *snapshot, const struct cell *cell,
				   uint64_t address)
{
	const struct mapping *mapping = &snapshot->areas.items[cell->key.area].mapping;
	const uint64_t page = topology_page_bytes(&snapshot->topology);

	if (segment_name_is_shared(mapping->name))
		return (struct sampled_page){ segment_key(mapping),
					      (address - mapping->start) & -page };
	return (struct sampled_page){ cell_process(snapshot, cell)->serial, address & -page };
}

static void add_point(struct points *points, const struct floor_input *input,
		      const struct cell *cell, struct sampled_page point)
{
	point.node = input->node_of(input->context, cell);
	point.weight = weight_of(input, cell);
	point.samples = (double)cell->count;
	if (point.node < 0 || !cell->count || cell_locality(input->snapshot, cell) == NEITHER)
		return;
	points->nodes = MAX(points->nodes, point.node + 1);
	vec_add(&points->list, point);
}

/* The chance that the others' votes put one of a point's samples on another node; or NAN. */
static double miss_of(const struct sampled_page *point, const double *votes, int nodes)
{
	const double own = votes[point->node] - point->weight / point->samples;
	const double slack = ROUNDING * votes[point->node];
	double best = 0;

	for (int node = 0; node < nodes; node++)
		best = node == point->node ? best : fmax(best, votes[node]);
	if (fmax(best, own) <= slack)
		return NAN;
	return fabs(own - best) <= slack ? 0.5 : own < best;
}

static size_t next_page(const struct points *points, size_t at)
{
	const struct sampled_page *all = points->list.items, *first = &all[at];

	while (at < points->list.count && compare_points(first, &all[at]) == 0)
		at++;
	return at;
}

/* Adds the votes of the page that starts at `at`, or takes them back. Returns the next page. */
static size_t cast_votes(const struct points *points, size_t at, double sign, double *votes)
{
	for (const size_t end = next_page(points, at); at < end; at++)
		votes[points->list.items[at].node] += sign * points->list.items[at].weight;
	return at;
}

/* Slides a window over the pages of the space that starts at `first`. Returns the next space. */
static size_t test_space(struct points *points, size_t first, size_t width, size_t trial)
{
	AUTO_FREE double *votes = xcalloc((size_t)points->nodes, sizeof(*votes));
	struct sampled_page *all = points->list.items;
	size_t end = first, behind = first, ahead = first, cast = 0;

	while (end < points->list.count && all[end].space == all[first].space)
		end++;
	for (size_t at = first, page = 0; at < end; page++) {
		for (; ahead < end && cast <= page + width; cast++)
			ahead = cast_votes(points, ahead, 1, votes);
		if (page > width)
			behind = cast_votes(points, behind, -1, votes);
		for (const size_t next = next_page(points, at); at < next; at++) {
			const double miss = miss_of(&all[at], votes, points->nodes);

			if (!isnan(miss))
				all[at].results[trial] =
					(struct floor_trial){ all[at].weight,
							      all[at].weight * miss };
		}
	}
	return end;
}

/* Leaves them in the order of their nodes. */
static void test_points(struct points *points, const size_t *tried, size_t count)
{
	struct floor_trial sums[WIDTHS] = { 0 };

	vec_sort(&points->list, compare_points);
	for (size_t trial = 0; trial < count; trial++)
		for (size_t at = 0; at < points->list.count;)
			at = test_space(points, at, tried[trial], trial);
	vec_sort(&points->list, compare_by_node);
	vec_each(point, &points->list)
		for (size_t i = 0; i < count; i++) {
			sums[i].tested += point->results[i].tested;
			sums[i].missed += point->results[i].missed;
			point->results[i] = sums[i];
		}
}

/* The position of the first point that is not before `wanted`. */
static size_t find_point(const struct points *points, struct sampled_page wanted)
{
	size_t low = 0, high = points->list.count;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (compare_by_node(&points->list.items[middle], &wanted) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct floor_trial results_before(const struct points *points, size_t at, size_t trial)
{
	return at ? points->list.items[at - 1].results[trial] : (struct floor_trial){ 0 };
}

/* Takes the results of one node's points in a range, for so much weight of an object. */
static void add_results(struct floor_trial *trials, size_t count, const struct points *points,
			struct sampled_page low, uint64_t last_offset, double weight)
{
	const size_t end =
		find_point(points, (struct sampled_page){ low.space, last_offset + 1, low.node });
	size_t first = find_point(points, low);
	const struct sampled_page *below = first ? &points->list.items[first - 1] : NULL;

	/* A spot that has lost its detail starts below its samples. */
	if (first == end && below && below->space == low.space && below->node == low.node)
		first = find_point(points, *below);
	for (size_t i = 0; i < count; i++) {
		const struct floor_trial from = results_before(points, first, i),
					 to = results_before(points, end, i);

		if (to.tested > from.tested) {
			trials[i].tested += weight;
			trials[i].missed +=
				weight *
				CLAMP((to.missed - from.missed) / (to.tested - from.tested), 0, 1);
		}
	}
}

/* Names take look-ups, so here an object is a chain of allocation, or else one of first touch. */
static uint64_t object_of(const struct snapshot *snapshot, const struct cell *cell)
{
	const struct object_use *use = &snapshot->objects.uses.items[cell->key.use - 1];

	return HASH_WORDS(0, cell_owner(snapshot, cell), use->allocated,
			  use->allocated ? 0 : use->touched);
}

/* Of the C library's functions, memset() can go on with what malloc() or another has begun. */
static bool is_filling(const struct snapshot *snapshot, const struct object_use *use)
{
	const struct stack *touch = &snapshot->objects.stacks.items[use->touched];
	const struct frame *first =
		touch->depth ? &snapshot->objects.frames.items[touch->first] : NULL;

	if (!first || !use->code.address || first->area != use->code.area)
		return false;
	return MAX(first->address, use->code.address) - MIN(first->address, use->code.address) <
		       LOOP_BYTES ||
	       strstr(snapshot->areas.items[first->area].mapping.name, "/libc.so");
}

static void count_writes(struct object_trials *object, const struct snapshot *snapshot,
			 const struct cell *cell)
{
	const struct object_use *use = &snapshot->objects.uses.items[cell->key.use - 1];

	/* A tick in a loop that fills it can be on a page that has yet to be touched. */
	if (!use->toucher)
		return;
	object->samples += (double)cell->count;
	if (cell->key.op == OP_STORE || cell->key.flags & SAMPLE_MODIFIES)
		*(is_filling(snapshot, use) ? &object->fills : &object->writes) +=
			(double)cell->count;
}

/* With few samples, its writes may just have none. */
static bool is_only_read(const struct object_trials *object)
{
	return object->writes + 1 < LEAST_WRITES * object->samples &&
	       object->fills < MOST_FILLS * object->samples;
}

static struct use_floor floor_of_object(const struct object_trials *object, enum locality side)
{
	double best = NAN;

	for (const struct floor_trial *trial = object->trials; trial < object->trials + TRIALS;
	     trial++)
		if (trial->tested > LEAST_TESTED * object->weight &&
		    !(trial->missed / trial->tested >= CLEARLY_BETTER * best))
			best = trial->missed / trial->tested;
	/* The pages may be as well placed already. */
	if (object->remote == 0 || object->remote <= best * object->weight)
		best = side == REMOTE;
	return (struct use_floor){ best, is_only_read(object) && !isnan(best) ? 0 : best };
}

static void test_all(struct points *pages, struct points *bins, const struct floor_input *input)
{
	const struct snapshot *snapshot = input->snapshot;

	vec_each(cell, &snapshot->cells[BY_SPOT])
		if (!(cell->key.flags & SAMPLE_INEXACT))
			add_point(pages, input, cell,
				  page_of(snapshot, cell, spot_start(cell->key.spot)));
	vec_each(cell, &snapshot->cells[BY_OBJECT]) {
		const uint8_t bin = snapshot->objects.uses.items[cell->key.use - 1].bin;

		if (bin != NO_BIN)
			add_point(bins, input, cell,
				  (struct sampled_page){ object_of(snapshot, cell), bin });
	}
	test_points(pages, widths, WIDTHS);
	test_points(bins, &(size_t){ 0 }, 1);
}

struct use_floor *floors_find(const struct floor_input *input)
{
	const struct snapshot *snapshot = input->snapshot;
	const struct cell *cells = snapshot->cells[BY_OBJECT].items;
	const size_t count = snapshot->cells[BY_OBJECT].count;
	struct use_floor *floors = xcalloc(count, sizeof(*floors));
	AUTO_FREE struct points pages = { 0 }, bins = { 0 };
	AUTO(arena_free) struct arena memory = { 0 };
	AUTO_FREE struct intmap objects = { 0 };

	test_all(&pages, &bins, input);
	for (size_t i = 0; i < count; i++) {
		const struct cell *cell = &cells[i];
		const struct object_use *use = &snapshot->objects.uses.items[cell->key.use - 1];
		const struct sampled_page bin = { object_of(snapshot, cell), use->bin,
						  input->node_of(input->context, cell) };
		struct sampled_page low = page_of(snapshot, cell, use->low);
		const double weight = input->sides[i] == NEITHER ? 0 : weight_of(input, cell);
		struct object_trials *object =
			intmap_obtain(&objects, bin.space, sizeof(*object), &memory);

		object->weight += weight;
		object->remote += input->sides[i] == REMOTE ? weight : 0;
		count_writes(object, snapshot, cell);
		low.node = bin.node;
		if (!(cell->key.flags & SAMPLE_INEXACT) && use->high)
			add_results(object->trials, WIDTHS, &pages, low,
				    page_of(snapshot, cell, use->high).offset, weight);
		if (use->bin != NO_BIN && !use->reused)
			add_results(&object->trials[BY_BIN], 1, &bins, bin, bin.offset, weight);
	}
	for (size_t i = 0; i < count; i++)
		floors[i] = floor_of_object(intmap_get(&objects, object_of(snapshot, &cells[i])),
					    input->sides[i]);
	return floors;
}
