#include "common/advice/mixing.h"

#include "common/advice/page_usage.h"
#include "common/advice/thresholds.h"
#include "common/model/inventory.h"
#include "common/stats/cost.h"

#include <math.h>

static int compare_points(const void *left, const void *right)
{
	const struct page_point *a = left, *b = right;

	if (a->space != b->space)
		return COMPARE(a->space, b->space);
	return a->offset != b->offset ? COMPARE(a->offset, b->offset)
				      : COMPARE(a->cell->key.place, b->cell->key.place);
}

static void add_point(struct mixing *mixing, const struct snapshot *snapshot,
		      const struct cell *cell, bool forked)
{
	const struct snap_area *area = &snapshot->areas.items[cell->key.area];
	const struct mapping *mapping = &area->mapping;
	const uint64_t page = topology_page_bytes(&snapshot->topology);
	const double weight = cell_by_cost(cell).weight;

	if (cell_locality(snapshot, cell) == NEITHER || cell->key.area < AREA_FIRST ||
	    cell->key.place == CELL_NO_NODE || !cell->count || weight < LEAST_COST * cell->weight)
		return;
	vec_add(&mixing->points,
		(struct page_point){
			mapping_is_common(mapping) ? segment_key(mapping)
			: forked		   ? hash_mix(0, mapping->start)
						   : area->serial,
			(MAX(spot_start(cell->key.spot), mapping->start) - mapping->start) & -page,
			cell, weight, INFINITY });
}

/* The points of one page. */
struct page_group {
	struct page_point *first, *end;
	double samples;
};

static struct page_group group_at(const struct mixing *mixing, struct page_point *first)
{
	struct page_group group = { first, first };

	for (; group.end < mixing->points.items + mixing->points.count &&
	       group.end->space == first->space && group.end->offset == first->offset;
	     group.end++)
		group.samples += (double)group.end->cell->count;
	return group;
}

/*
 * A sample is not its own neighbour, and a few on one page may all be of one visit. A spot that has
 * lost its detail is as far as it is large.
 */
static void meet(const struct page_group *own, const struct page_group *other, uint64_t page)
{
	const double others = other->samples - (own == other);
	int place = CELL_NO_NODE;
	double alike = 0;

	if (!other->samples || !own->samples || (own == other && own->samples < HOT_PAGE_SAMPLES) ||
	    own->first->space != other->first->space)
		return;
	for (struct page_point *point = own->first; point < own->end; point++) {
		const double distance = fabs((double)point->offset - (double)other->first->offset) +
					(double)MAX(spot_size(point->cell->key.spot), page);

		if (place != point->cell->key.place) {
			place = point->cell->key.place;
			alike = 0;
			for (const struct page_point *each = other->first; each < other->end;
			     each++)
				alike += (each->cell->key.place == place) *
					 (double)each->cell->count;
		}
		if (distance < point->distance) {
			point->distance = distance;
			point->mixed = (other->samples - alike) / others;
		}
	}
}

void mixing_find(struct mixing *mixing, const struct snapshot *snapshot, const bool *forked)
{
	const uint64_t page = topology_page_bytes(&snapshot->topology);
	struct page_group before = { 0 };

	vec_each(cell, &snapshot->cells[BY_SPOT])
		add_point(mixing, snapshot, cell, forked[cell->key.area]);
	vec_sort(&mixing->points, compare_points);
	for (size_t at = 0; at < mixing->points.count;) {
		const struct page_group group = group_at(mixing, &mixing->points.items[at]);

		meet(&group, &group, page);
		meet(&group, &before, page);
		meet(&before, &group, page);
		before = group;
		at += (size_t)(group.end - group.first);
	}
}

/*
 * The closest pairs tell most, but they would all be on a few hot pages. So the points are cut into
 * stretches of equal weight, and the closest of each stretch speak for it.
 */
struct estimate mixing_of(const struct page_point *const *points, size_t count)
{
	double all = 0, samples = 0, stretches, sum = 0, of_all = 0, coarse = 0, known = 0;
	struct estimate mixing;

	for (size_t i = 0; i < count; i++) {
		all += points[i]->weight;
		samples += (double)points[i]->cell->count;
	}
	stretches = samples / STRETCH_SAMPLES;
	for (size_t i = 0; i < count;) {
		double weight = 0, least = INFINITY, near = 0, mixed = 0, limit = CLOSE_BYTES;

		for (; i < count && weight < all / stretches * (1 - 1e-9); i++) {
			weight += points[i]->weight;
			of_all += points[i]->weight * points[i]->mixed;
			limit = fmax(limit, 2 * (double)spot_size(points[i]->cell->key.spot));
			if (points[i]->distance < least) {
				least = points[i]->distance;
				near = mixed = 0;
			}
			if (points[i]->distance == least) {
				near += points[i]->weight;
				mixed += points[i]->weight * points[i]->mixed;
			}
		}
		if (isinf(least))
			continue;
		known += weight;
		sum += weight * mixed / near;
		coarse += least > limit ? weight * mixed / near : 0;
	}
	mixing = estimate_share(fmin(sum / known, 1), stretches);
	/* Pairs that are far apart prove no sharing. And if closer ones differ less often, still
	 * closer ones may too. */
	mixing.low = fmax(mixing.low - fmax(of_all - sum, coarse) / known, 0);
	return isnan(mixing.value) ? estimate_exact(NAN)
				   : estimate_with_unseen(mixing, fmax(1 - known / all, 0));
}

bool mixing_is_only_read(const struct page_point *const *points, size_t count,
			 const struct snapshot *snapshot)
{
	AUTO_FREE bool *written = xcalloc(snapshot->areas.count, sizeof(bool));
	double read = 0, all = 0;

	vec_each(cell, &snapshot->cells[BY_BAND])
		written[cell->key.area] |=
			cell->key.op == OP_STORE ||
			(cell->key.level == LEVEL_TICK && cell->key.flags & SAMPLE_MODIFIES);
	for (size_t i = 0; i < count; i++) {
		const double shared = points[i]->mixed * (double)points[i]->cell->count;

		all += shared;
		read += written[points[i]->cell->key.area] ? 0 : shared;
	}
	return !estimate_is_rough(read) && read > MOST_PAGES * all;
}
