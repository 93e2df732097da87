#include "common/migrate/orders.h"

#include <math.h>

/* From a huge page to the whole part, each size of range is this many times the last. */
#define GROWTH 4
/* A node that serves this many times its even share of a part is worth relieving. */
#define UNEVEN 1.2

/* One sample says little of how hot a range is, so its count goes down by a standard deviation. */
static double urgency_of(double weight, double count, uint64_t bytes)
{
	return weight * fmax(1 - 1 / sqrt(count), 1e-3) / (double)bytes;
}

/* The remote samples of a part's owner in one aligned range. */
struct heat {
	double weight, count, fresh, slow;
	double quarters[GROWTH];
};

/* Whether more than half of the range is about as hot as the rest. */
static bool is_even(const struct heat *heat, const struct order *order, uint64_t size)
{
	const uint64_t quarters =
		(order->end - 1) / (size / GROWTH) - order->start / (size / GROWTH) + 1;
	uint64_t hot = 0;

	for (int i = 0; i < GROWTH; i++)
		hot += heat->quarters[i] > heat->count / GROWTH / GROWTH;
	return 2 * hot > quarters;
}

/* An order for each aligned range of one size that still has remote accesses. */
static void add_ranges(struct orders *orders, const struct part *part, uint64_t size,
		       const struct topology *topology)
{
	const struct page_use *use = part->uses, *end = use + part->count;

	while (use < end) {
		const uint64_t start = use->address & -size;
		struct order order = { MAX(start, part->start), MIN(start + size, part->end),
				       topology->nodes.items[part->user].id };
		struct heat heat = { 0 };

		for (; use < end && use->address - start < size; use++) {
			if (use->place != part->user || use->mem_node == part->user)
				continue;
			heat.weight += use->weight;
			heat.count += use->count;
			heat.fresh += use->fresh;
			heat.slow += node_has_cpus(&topology->nodes.items[use->mem_node])
					     ? 0
					     : use->count;
			heat.quarters[(use->address - start) / (size / GROWTH)] += use->count;
		}
		/* What is cold belongs in a slow tier, and does not come along. */
		if (heat.fresh == 0 || order.start >= order.end ||
		    (size > huge_page_bytes() && heat.slow > heat.count / 2 &&
		     !is_even(&heat, &order, size)))
			continue;
		order.urgency = urgency_of(heat.weight, heat.count, order.end - order.start);
		vec_add(&orders->list, order);
	}
}

static void add_spread(struct orders *orders, const struct part *part,
		       const struct topology *topology)
{
	AUTO_FREE double *served = xcalloc(topology->nodes.count, sizeof(double));
	struct order order = { part->start, part->end, NO_NODE };
	double all = 0, most = 0;

	order.nodes = part_destinations(part, topology);
	for (const struct page_use *use = part->uses; use < part->uses + part->count; use++) {
		all += use->fresh;
		served[use->mem_node] += use->fresh;
		most = fmax(most, served[use->mem_node]);
	}
	if (idset_count(&order.nodes) > 1 && most * idset_count(&order.nodes) > UNEVEN * all)
		vec_add(&orders->list, order);
	else
		idset_free(&order.nodes);
}

void orders_add_part(struct orders *orders, const struct part *part,
		     const struct topology *topology, bool interleave)
{
	const struct node *user = &topology->nodes.items[part->user];
	const size_t first = orders->list.count;

	if (part->ownership == PART_SHARED && interleave)
		add_spread(orders, part, topology);
	for (uint64_t size = huge_page_bytes();
	     size && part->ownership == PART_OWNED && node_has_memory(user); size *= GROWTH) {
		add_ranges(orders, part, size, topology);
		if (part->start / size == (part->end - 1) / size)
			break;
	}
	for (size_t i = first; i < orders->list.count; i++) {
		orders->list.items[i].small_areas = part->uses->area == SMALL_AREAS;
		orders->list.items[i].contested = part->contested;
	}
}

static int compare_orders(const void *left, const void *right)
{
	const struct order *a = left, *b = right;

	return COMPARE(b->urgency, a->urgency) ?: COMPARE(a->start, b->start);
}

void orders_sort(struct orders *orders)
{
	vec_sort(&orders->list, compare_orders);
}

void orders_free(struct orders *orders)
{
	vec_each(order, &orders->list)
		idset_free(&order->nodes);
	vec_free(&orders->list);
}
