#include "common/model/footprint_sum.h"

/* One segment's parts in the processes so far. */
struct summed_parts {
	uint64_t key;
	enum memory_kind kind;
	unsigned int count;
	struct node_bytes sum, largest;
	struct node_bytes undivided; /* What was added to the total in full, and not as Pss. */
};

static bool goes_by_pss(const struct footprint_sum *sum, const struct footprint *footprint,
			int kind)
{
	return sum->by_pss && footprint->pss_state && kind < PSS_KINDS;
}

void footprint_sum_add(struct footprint_sum *sum, const struct footprint *footprint)
{
	sum->unknown += !footprint->known;
	sum->total.known |= footprint->known;
	sum->total.estimated |=
		footprint->estimated || (sum->by_pss && footprint->pss_state == PSS_ESTIMATED);
	for (int kind = 0; kind < MEMORY_KINDS; kind++)
		node_bytes_merge(&sum->total.resident[kind], goes_by_pss(sum, footprint, kind)
								     ? &footprint->pss[kind]
								     : &footprint->resident[kind]);
	vec_each(part, &footprint->parts) {
		struct summed_parts *parts =
			intmap_obtain(&sum->segments, part->segment, sizeof(*parts), NULL);

		if (!parts->count)
			*parts = (struct summed_parts){ part->segment, part->kind };
		parts->count++;
		node_bytes_merge(&parts->sum, &part->bytes);
		node_bytes_raise(&parts->largest, &part->bytes);
		if (!goes_by_pss(sum, footprint, part->kind))
			node_bytes_merge(&parts->undivided, &part->bytes);
	}
}

/*
 * Together they map no less than the one that maps most, and no more than all of the segment's
 * mappers do. That is exact if they are all of its mappers.
 */
unsigned int footprint_sum_segment(const struct footprint_sum *sum,
				   const struct inventory *inventory, uint64_t key,
				   struct node_bytes *bytes, bool *exact)
{
	const struct summed_parts *parts = intmap_get(&sum->segments, key);
	const struct segment *segment = inventory_find_segment(inventory, key);

	if (!parts)
		return 0;
	for (size_t node = 0; node < parts->sum.by_id.count; node++) {
		const uint64_t of_all = segment ? node_bytes_of(&segment->bytes, (int)node) : 0;

		node_bytes_add(bytes, node,
			       CLAMP(of_all, parts->largest.by_id.items[node],
				     parts->sum.by_id.items[node]));
	}
	*exact = segment && !segment->estimated && segment->mappers == parts->count;
	return parts->count;
}

static void count_once(struct footprint_sum *sum, const struct summed_parts *parts,
		       const struct inventory *inventory)
{
	struct node_bytes *resident = &sum->total.resident[parts->kind], once = { 0 };
	bool exact = false;

	footprint_sum_segment(sum, inventory, parts->key, &once, &exact);
	for (size_t node = 0; node < MIN(once.by_id.count, resident->by_id.count); node++) {
		const uint64_t all = parts->sum.by_id.items[node];
		const double undivided =
			(double)node_bytes_of(&parts->undivided, (int)node) / (double)MAX(all, 1);

		resident->by_id.items[node] -=
			MIN((uint64_t)(undivided * (double)(all - once.by_id.items[node])),
			    resident->by_id.items[node]);
	}
	sum->guessed |= parts->kind == MEMORY_PRIVATE;
	sum->total.estimated |= !exact;
	node_bytes_free(&once);
}

void footprint_sum_finish(struct footprint_sum *sum, const struct inventory *inventory)
{
	const struct summed_parts *parts;

	intmap_each(parts, &sum->segments)
		if (parts->count > 1 && node_bytes_total(&parts->undivided))
			count_once(sum, parts, inventory);
	sum->total.estimated |= sum->unknown;
}

static void parts_free(void *object)
{
	struct summed_parts *parts = object;

	node_bytes_free(&parts->sum);
	node_bytes_free(&parts->largest);
	node_bytes_free(&parts->undivided);
	free(parts);
}

void footprint_sum_free(struct footprint_sum *sum)
{
	footprint_free(&sum->total);
	intmap_clear(&sum->segments, parts_free);
}
