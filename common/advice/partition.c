#include "common/advice/partition.h"

#include "common/advice/thresholds.h"
#include "common/model/inventory.h"
#include "common/stats/estimate.h"

#include <math.h>

bool partition_is_sure(double share, double count)
{
	/* To ask for more sigmas is the same as to have fewer samples. */
	const double fewer = count * pow(ESTIMATE_Z / OWNER_SIGMAS, 2);

	return estimate_above(estimate_share(share, fewer), OWNER_SHARE) == PROOF_YES;
}

static void judge(struct part *part, size_t nodes)
{
	AUTO_FREE double *weights = xcalloc(nodes, sizeof(double));
	double weight = 0, square = 0, share, count;

	for (const struct page_use *use = part->uses; use < part->uses + part->count; use++) {
		weights[use->place] += use->weight;
		weight += use->weight;
		square += use->square;
		part->user = weights[use->place] > weights[part->user] ? use->place : part->user;
	}
	for (size_t node = 0; node < MIN(nodes, PART_NODES); node++)
		part->users[node / 64] |=
			(uint64_t)(weights[node] > MAIN_USER * weights[part->user]) << node % 64;
	share = fmin(weights[part->user] / weight, 1);
	count = weight * weight / square;
	if (partition_is_sure(share, count))
		part->ownership = PART_OWNED;
	else if (estimate_above(estimate_share(share, count), OWNER_SHARE) == PROOF_NO)
		part->ownership = PART_SHARED;
}

/* The best account of the pieces so far that ends with one node as owner, or with none. */
struct path {
	double score;
	size_t start; /* The first use of its last part. */
};

static struct path best_of(const struct path *paths, size_t count)
{
	struct path best = paths[0];

	for (size_t i = 1; i < count; i++)
		best = paths[i].score > best.score ? paths[i] : best;
	return best;
}

/*
 * Viterbi's algorithm. Returns where the last part starts, and sets `earlier[i]` to where the part
 * before one that starts at i does.
 */
static size_t find_starts(const struct page_use *usage, size_t count, size_t nodes, size_t *earlier)
{
	AUTO_FREE struct path *paths = xcalloc(nodes + 1, sizeof(*paths));
	double weight = 0, square = 0;

	for (size_t i = 0; i < count; i++) {
		weight += usage[i].weight;
		square += usage[i].square;
	}
	for (size_t i = 0; i < count; i++) {
		/* In samples of the usual cost. */
		const double amount = usage[i].weight * weight / square;
		const struct path best = best_of(paths, nodes + 1);
		const bool new_piece = i && usage[i].address != usage[i - 1].address;

		earlier[i] = best.start;
		for (size_t node = 0; node <= nodes; node++) {
			if (new_piece && paths[node].score < best.score - NEW_PART)
				paths[node] = (struct path){ best.score - NEW_PART, i };
			if (node < nodes)
				paths[node].score +=
					amount *
					(node == usage[i].place ? OWN_SAMPLE : OTHER_SAMPLE);
		}
	}
	return best_of(paths, nodes + 1).start;
}

static void partition_area(struct parts *parts, const struct page_use *usage, size_t count,
			   const struct mapping *mapping, size_t nodes, uint64_t piece)
{
	AUTO_FREE size_t *earlier = xcalloc(count, sizeof(size_t));
	uint64_t end = mapping->end;

	for (size_t first = find_starts(usage, count, nodes, earlier); count;
	     count = first, first = earlier[first]) {
		/* Two parts meet half way between their samples. */
		const uint64_t gap = first ? usage[first].address - usage[first - 1].address : 0;
		const uint64_t start = first ? usage[first].address - (gap / 2 & -piece) : 0;
		struct part part = { CLAMP(start, mapping->start, end), end, usage + first,
				     count - first };

		judge(&part, nodes);
		if (part.start < part.end)
			vec_add(&parts->list, part);
		end = part.start;
	}
}

static void partition_small_areas(struct parts *parts, const struct page_use *usage, size_t count,
				  size_t nodes, uint64_t piece)
{
	for (size_t first = 0, end = 1; first < count; end++) {
		if (end < count && usage[end].address - usage[end - 1].address <= SMALL_AREAS_GAP)
			continue;
		partition_area(
			parts, usage + first, end - first,
			&(struct mapping){ usage[first].address, usage[end - 1].address + piece },
			nodes, piece);
		first = end;
	}
}

/* A file or shared memory, at the addresses of the first process that was seen to use it. */
struct common_area {
	const struct mapping *mapping;
	VEC(struct page_use) uses;
	struct parts parts;
};

static void common_area_free(void *object)
{
	struct common_area *common = object;

	vec_free(&common->uses);
	vec_free(&common->parts.list);
	free(common);
}

static void pool_uses(struct intmap *commons, const struct page_use *usage, size_t count,
		      const struct mapping *mapping, uint64_t piece)
{
	struct common_area *common = intmap_get(commons, segment_key(mapping));

	if (!common) {
		common = xcalloc(1, sizeof(*common));
		common->mapping = mapping;
		intmap_put(commons, segment_key(mapping), common);
	}
	for (size_t i = 0; i < count; i++) {
		vec_add(&common->uses, usage[i]);
		vec_last(&common->uses)->address = (MAX(usage[i].address, mapping->start) -
						    mapping->start + common->mapping->start) &
						   -piece;
	}
}

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(((const struct page_use *)a)->address,
		       ((const struct page_use *)b)->address);
}

/* Gives one process the parts in which it has uses. Both lists are gone through from the top. */
static void share_out(struct parts *parts, const struct common_area *common,
		      const struct page_use *usage, size_t count, const struct mapping *mapping)
{
	const uint64_t shift = mapping->start - common->mapping->start;

	vec_each(whole, &common->parts.list) {
		struct part part = *whole;
		size_t first = count;

		part.start += shift;
		part.end += shift;
		while (first && MAX(usage[first - 1].address, mapping->start) >= part.start)
			first--;
		part.uses = usage + first;
		part.count = count - first;
		if (part.count)
			vec_add(&parts->list, part);
		count = first;
	}
}

/* Relatives have the mappings from before their fork at the same addresses. */
static void mark_contests(struct part *first, const struct part *end)
{
	struct intmap users = { 0 };

	for (int pass = 0; pass < 2; pass++) {
		for (struct part *part = first; part < end; part++) {
			const size_t seen = intmap_get_index(&users, part->start);
			const size_t user =
				part->ownership == PART_SHARED ? CELL_NO_NODE : (size_t)part->user;

			if (part->ownership == PART_UNDECIDED)
				continue;
			part->contested = seen != SIZE_MAX && seen != user;
			intmap_put_index(&users, part->start,
					 part->contested ? CELL_NO_NODE : user);
		}
	}
	intmap_clear(&users, NULL);
}

void partition(struct parts *parts, const struct page_usage *usage, const struct snapshot *snapshot)
{
	const size_t nodes = snapshot->topology.nodes.count, before = parts->list.count;
	struct intmap areas = { 0 }, commons = { 0 };
	struct common_area *common;

	vec_each(area, &snapshot->areas)
		intmap_put(&areas, area->serial, &area->mapping);
	for (size_t at = 0, count; at < usage->list.count; at += count) {
		const struct page_use *first = &usage->list.items[at];
		const struct mapping *mapping = intmap_get(&areas, first->area);

		count = page_usage_of_area(usage, first);
		if (mapping && mapping_is_common(mapping))
			pool_uses(&commons, first, count, mapping, usage->piece_bytes);
	}
	intmap_each(common, &commons) {
		vec_sort(&common->uses, compare_addresses);
		partition_area(&common->parts, common->uses.items, common->uses.count,
			       common->mapping, nodes, usage->piece_bytes);
	}
	for (size_t at = 0, count; at < usage->list.count; at += count) {
		const struct page_use *first = &usage->list.items[at];
		const struct mapping *mapping = intmap_get(&areas, first->area);

		count = page_usage_of_area(usage, first);
		if (first->area == SMALL_AREAS)
			partition_small_areas(parts, first, count, nodes, usage->piece_bytes);
		else if (mapping && mapping_is_common(mapping))
			share_out(parts, intmap_get(&commons, segment_key(mapping)), first, count,
				  mapping);
		else if (mapping)
			partition_area(parts, first, count, mapping, nodes, usage->piece_bytes);
	}
	if (parts->list.count > before)
		mark_contests(&parts->list.items[before], vec_last(&parts->list) + 1);
	intmap_clear(&commons, common_area_free);
	intmap_clear(&areas, NULL);
}

struct idset part_destinations(const struct part *part, const struct topology *topology)
{
	struct idset users = { 0 };

	for (size_t node = 0; node < MIN(topology->nodes.count, PART_NODES); node++)
		if ((part->ownership == PART_SHARED ? part->users[node / 64] >> node % 64 & 1
						    : (int)node == part->user) &&
		    node_has_memory(&topology->nodes.items[node]))
			idset_add(&users, topology->nodes.items[node].id);
	return users;
}
