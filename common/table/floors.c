/*
 * Most pages have one sample or none, and would seem to have one user. So no sample has a say in
 * where its own page goes: the others around it choose, and it only tests their choice. Several
 * widths of "around" are tried, and each object keeps the one that serves it best. Neighbours
 * cannot tell shared pages from a fine partition, so the pages with several samples decide that.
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
/* Of an object's remote cost. A higher floor needs pages that were seen to be shared. */
#define MOST_UNPROVEN (1.0 / 3)
/* Of a floor. Pairs that come from two nodes at least so often bear it out. */
#define BEARS_OUT 0.5
/* Pairs refute a floor if they would be so many times less likely with it. */
#define REFUTING_ODDS 100
/* Standard errors. On shared pages, the best of several trials can gain so much by luck. */
#define LUCKY_ERRORS 3

struct floor_trial {
	double tested, missed;
};

/* What the pages that have several samples show. A miss is a pair from two nodes. */
struct page_pairs {
	struct floor_trial by_page, by_weight; /* In the first, each page counts as one pair. */
	double vague; /* The weight of spots that are larger than a page. */
};

/* The samples from one node to one page, or to one bin. */
struct sampled_page {
	uint64_t space, offset;
	int node;
	double weight, samples;
	bool vague;
	/* Its own, and in the end also those of the points before it. */
	struct floor_trial results[WIDTHS];
	struct page_pairs pairs;
};

struct points {
	VEC(struct sampled_page) list;
	int nodes;
};

struct object_trials {
	struct floor_trial trials[TRIALS];
	struct page_pairs pairs;
	double weight, remote;
	double samples, writes, fills; /* Counts. */
	size_t paired_until;	       /* The points before this one are in `pairs`. */
};

/* The points from one node in the range of a use. */
struct point_span {
	size_t first, end;
	struct object_trials *object;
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

static void pair_page(struct sampled_page *first, const struct sampled_page *end, int nodes)
{
	AUTO_FREE double *by_node = xcalloc((size_t)nodes, sizeof(*by_node));
	double all = 0;

	for (struct sampled_page *point = first; point < end; point++) {
		by_node[point->node] += point->vague ? 0 : point->samples;
		all += point->vague ? 0 : point->samples;
	}
	for (struct sampled_page *point = first; point < end; point++) {
		if (point->vague) {
			point->pairs.vague = point->weight;
		} else if (all > 1) {
			const double part = point->samples / all,
				     crossed = (all - by_node[point->node]) / (all - 1);

			point->pairs =
				(struct page_pairs){ { part, part * crossed },
						     { point->weight, point->weight * crossed } };
		}
	}
}

static void add_pairs(struct page_pairs *sum, const struct page_pairs *more, double sign)
{
	sum->by_page.tested += sign * more->by_page.tested;
	sum->by_page.missed += sign * more->by_page.missed;
	sum->by_weight.tested += sign * more->by_weight.tested;
	sum->by_weight.missed += sign * more->by_weight.missed;
	sum->vague += sign * more->vague;
}

/* Leaves them in the order of their nodes. */
static void test_points(struct points *points, const size_t *tried, size_t count)
{
	struct floor_trial sums[WIDTHS] = { 0 };

	vec_sort(&points->list, compare_points);
	for (size_t trial = 0; trial < count; trial++)
		for (size_t at = 0; at < points->list.count;)
			at = test_space(points, at, tried[trial], trial);
	for (size_t at = 0, next; at < points->list.count; at = next) {
		next = next_page(points, at);
		pair_page(points->list.items + at, points->list.items + next, points->nodes);
	}
	vec_sort(&points->list, compare_by_node);
	for (size_t at = 1; at < points->list.count; at++)
		add_pairs(&points->list.items[at].pairs, &points->list.items[at - 1].pairs, 1);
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

static struct point_span find_span(const struct points *points, struct sampled_page low,
				   uint64_t last_offset, struct object_trials *object)
{
	const size_t end =
		find_point(points, (struct sampled_page){ low.space, last_offset + 1, low.node });
	size_t first = find_point(points, low);
	const struct sampled_page *below = first ? &points->list.items[first - 1] : NULL;

	/* A spot that has lost its detail starts below its samples. */
	if (first == end && below && below->space == low.space && below->node == low.node)
		first = find_point(points, *below);
	return (struct point_span){ first, end, object };
}

/* Takes the results of a span, for so much weight of an object. */
static void add_results(struct floor_trial *trials, size_t count, const struct points *points,
			struct point_span span, double weight)
{
	for (size_t i = 0; i < count; i++) {
		const struct floor_trial from = results_before(points, span.first, i),
					 to = results_before(points, span.end, i);

		if (to.tested > from.tested) {
			trials[i].tested += weight;
			trials[i].missed +=
				weight *
				CLAMP((to.missed - from.missed) / (to.tested - from.tested), 0, 1);
		}
	}
}

static int compare_spans(const void *left, const void *right)
{
	const struct point_span *a = left, *b = right;

	return COMPARE(a->first, b->first);
}

/* Spans come in order. They overlap, and a pair is evidence only once. */
static void take_pairs(const struct points *pages, const struct point_span *span)
{
	struct object_trials *object = span->object;
	const size_t first = MAX(span->first, object->paired_until);

	if (first >= span->end)
		return;
	add_pairs(&object->pairs, &pages->list.items[span->end - 1].pairs, 1);
	if (first)
		add_pairs(&object->pairs, &pages->list.items[first - 1].pairs, -1);
	object->paired_until = span->end;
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

/* How often two samples of a page are from two nodes. Neither hot nor cold pages can hide that. */
static double crossed_share(const struct page_pairs *pairs)
{
	if (pairs->by_page.tested < ROUNDING)
		return 0;
	return CLAMP(fmax(pairs->by_page.missed / pairs->by_page.tested,
			  pairs->by_weight.missed / pairs->by_weight.tested),
		     0, 1);
}

/* Where spots have lost their detail, another node's samples of a page may be among those. */
static bool pairs_refute(const struct object_trials *object, double floor)
{
	const double seen = crossed_share(&object->pairs),
		     expected = floor < 0.5 ? 2 * floor * (1 - floor) : fmin(floor, 0.9);
	const double surprise = (seen > 0 ? seen * log(seen / expected) : 0) +
				(1 - seen) * log((1 - seen) / (1 - expected));

	return object->pairs.vague < LEAST_TESTED * object->weight &&
	       object->pairs.by_page.tested * surprise > log(REFUTING_ODDS);
}

static bool may_be_luck(const struct object_trials *object, double floor)
{
	const double now = object->remote / object->weight;

	return now - floor <
	       LUCKY_ERRORS * sqrt((now * (1 - now) + floor * (1 - floor)) / object->samples);
}

/* What becomes of the neighbours' floor, at the grain of a page; 1 if nothing is gained. */
static double check_by_pairs(const struct object_trials *object, double floor)
{
	const double seen = crossed_share(&object->pairs);
	const bool is_high = floor * object->weight > MOST_UNPROVEN * object->remote;

	if (isnan(floor) || object->remote == 0)
		return floor;
	if (seen >= BEARS_OUT * floor)
		return is_high && may_be_luck(object, floor) ? 1 : floor;
	if (pairs_refute(object, floor))
		return seen;
	return is_high ? NAN : floor;
}

static struct use_floor floor_of_object(const struct object_trials *object, enum locality side)
{
	double best = NAN;

	for (const struct floor_trial *trial = object->trials; trial < object->trials + TRIALS;
	     trial++)
		if (trial->tested > LEAST_TESTED * object->weight &&
		    !(trial->missed / trial->tested >= CLEARLY_BETTER * best))
			best = trial->missed / trial->tested;
	best = check_by_pairs(object, best);
	/* The pages may be as well placed already. */
	if (object->remote == 0 || object->remote <= best * object->weight)
		best = side == REMOTE;
	return (struct use_floor){ best, is_only_read(object) ? 0 : best };
}

static void test_all(struct points *pages, struct points *bins, const struct floor_input *input)
{
	const struct snapshot *snapshot = input->snapshot;

	vec_each(cell, &snapshot->cells[BY_SPOT]) {
		struct sampled_page page = page_of(snapshot, cell, spot_start(cell->key.spot));

		page.vague = spot_size(cell->key.spot) > topology_page_bytes(&snapshot->topology);
		if (!(cell->key.flags & SAMPLE_INEXACT))
			add_point(pages, input, cell, page);
	}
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
	AUTO_FREE VEC(struct point_span) spans = { 0 };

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
		if (!(cell->key.flags & SAMPLE_INEXACT) && use->high) {
			const struct point_span span = find_span(
				&pages, low, page_of(snapshot, cell, use->high).offset, object);

			add_results(object->trials, WIDTHS, &pages, span, weight);
			vec_add(&spans, span);
		}
		if (use->bin != NO_BIN && !use->reused)
			add_results(&object->trials[BY_BIN], 1, &bins,
				    find_span(&bins, bin, bin.offset, object), weight);
	}
	vec_sort(&spans, compare_spans);
	vec_each(span, &spans)
		take_pairs(&pages, span);
	for (size_t i = 0; i < count; i++)
		floors[i] = floor_of_object(intmap_get(&objects, object_of(snapshot, &cells[i])),
					    input->sides[i]);
	return floors;
}
