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

/* An order for each aligned range of one size that still has remote accesses. */
static void add_ranges(struct orders *orders, const struct part *part, uint64_t size, int node)
{
	const struct visit *visit = part->visits, *end = visit + part->count;

	while (visit < end) {
		const uint64_t start = visit->address & -size;
		struct order order = { MAX(start, part->start), MIN(start + size, part->end),
				       node };
		double weight = 0, count = 0, fresh = 0;

		for (; visit < end && visit->address - start < size; visit++) {
			if (visit->place != part->user || visit->mem_node == part->user)
				continue;
			weight += visit->weight;
			count += visit->count;
			fresh += visit->fresh;
		}
		if (fresh == 0 || order.start >= order.end)
			continue;
		order.urgency = urgency_of(weight, count, order.end - order.start);
		vec_add(&orders->list, order);
	}
}

static void add_spread(struct orders *orders, const struct part *part,
		       const struct topology *topology)
{
	AUTO_FREE double *served = xcalloc(topology->nodes.count, sizeof(double));
	struct order order = { part->start, part->end, NO_NODE };
	double all = 0, most = 0;

	part_users(part, topology, &order.nodes);
	for (const struct visit *visit = part->visits; visit < part->visits + part->count;
	     visit++) {
		all += visit->fresh;
		served[visit->mem_node] += visit->fresh;
		most = fmax(most, served[visit->mem_node]);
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

	if (part->tenure == PART_SHARED && interleave)
		add_spread(orders, part, topology);
	if (part->tenure != PART_OWNED || !node_has_memory(user))
		return;
	for (uint64_t size = HUGE_PAGE_BYTES; size; size *= GROWTH) {
		add_ranges(orders, part, size, user->id);
		if (part->start / size == (part->end - 1) / size)
			break;
	}
}

static int compare_orders(const void *left, const void *right)
{
	const struct order *a = left, *b = right;

	return a->urgency != b->urgency ? COMPARE(b->urgency, a->urgency)
					: COMPARE(a->start, b->start);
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
