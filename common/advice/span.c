#include "common/advice/span.h"

#include "common/advice/thresholds.h"

struct stretch {
	uint64_t start, end, count;
	uint32_t area;
};

static int compare_stretches(const void *a, const void *b)
{
	return COMPARE(((const struct stretch *)a)->start, ((const struct stretch *)b)->start);
}

static int compare_gaps(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Joins those that overlap, and returns how many are left. */
static size_t join(struct stretch *stretches, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		struct stretch *last = kept ? &stretches[kept - 1] : NULL;

		if (last && stretches[i].start < last->end) {
			last->end = MAX(last->end, stretches[i].end);
			last->count += stretches[i].count;
		} else {
			stretches[kept++] = stretches[i];
		}
	}
	return kept;
}

static uint64_t measure(const struct stretch *stretches, size_t count)
{
	VEC(uint64_t) gaps = { 0 };
	uint64_t bytes = 0;

	for (const struct stretch *at = stretches; at < stretches + count; at++) {
		bytes += at->end - at->start;
		if (at > stretches && at[-1].area == at->area &&
		    MIN(at[-1].count, at->count) <= RARE)
			vec_add(&gaps, at->start - at[-1].end);
	}
	vec_sort(&gaps, compare_gaps);
	vec_each(gap, &gaps)
		bytes += MIN(*gap,
			     WIDEST_GAP *
				     (gaps.count < 10 ? 0 : gaps.items[gaps.count / 10 * 9 - 1]));
	vec_free(&gaps);
	return bytes;
}

uint64_t span_of_process(const struct snapshot *snapshot, size_t process, bool slow_only)
{
	VEC(struct stretch) stretches = { 0 };
	uint64_t bytes;

	vec_each(cell, &snapshot->cells[BY_SPOT]) {
		const struct mapping *mapping = &snapshot->areas.items[cell->key.area].mapping;
		const struct node *node = snapshot_node(snapshot, cell->key.mem_node);
		const uint64_t size = MAX(spot_size(cell->key.spot),
					  topology_page_bytes(&snapshot->topology)),
			       start = spot_start(cell->key.spot) & -size;
		const struct stretch stretch = { MAX(start, mapping->start),
						 MIN(start + size, mapping->end), cell->count,
						 cell->key.area };

		if (cell_owner(snapshot, cell) == process && stretch.start < stretch.end &&
		    (!slow_only || (node && !node_has_cpus(node))))
			vec_add(&stretches, stretch);
	}
	vec_sort(&stretches, compare_stretches);
	bytes = stretches.count ? measure(stretches.items, join(stretches.items, stretches.count))
				: 0;
	vec_free(&stretches);
	return bytes;
}
