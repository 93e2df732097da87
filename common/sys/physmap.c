#include "common/sys/physmap.h"

#include "common/sys/nodes.h"
#include "common/util/file.h"
#include "common/util/intmap.h"

void physmap_claim(struct claims *claims, int node, uint64_t start, uint64_t size)
{
	vec_add(&claims->edges, (struct edge){ start, node, 1 });
	vec_add(&claims->edges, (struct edge){ start + size, node, -1 });
}

static void read_blocks(struct claims *claims, const char *root, const struct topology *topology)
{
	AUTO_FREE char *text = file_read("%s/sys/devices/system/memory/block_size_bytes", root);
	const uint64_t size = text ? strtoull(text, NULL, 16) : 0;
	AUTO_FREE struct numbers blocks = { 0 };

	if (!size)
		return;
	vec_each(node, &topology->nodes) {
		file_list_numbered(&blocks, "memory", "%s/sys/devices/system/node/node%d", root,
				   node->id);
		vec_each(block, &blocks.list)
			physmap_claim(claims, node->id, (uint64_t)*block * size, size);
	}
}

static void read_zones(struct physmap *map, const char *root)
{
	struct claims claims = { 0 };
	AUTO_FREE char *text = file_read("%s/proc/zoneinfo", root);
	const uint64_t page = page_bytes();
	uint64_t spanned = 0;
	int node = NO_NODE;

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		line += strspn(line, " ");
		if (strncmp(line, "Node ", 5) == 0)
			node = (int)strtol(line + 5, NULL, 10);
		else if (strncmp(line, "spanned ", 8) == 0)
			spanned = strtoull(line + 8, NULL, 10);
		else if (strncmp(line, "start_pfn:", 10) == 0)
			physmap_claim(&claims, node, strtoull(line + 10, NULL, 10) * page,
				      spanned * page);
	}
	physmap_settle(map, &claims);
}

static void fill_slices(struct physmap *map)
{
	while (map->ranges.count &&
	       (vec_last(&map->ranges)->end - 1) >> map->slice_shift >= PHYSMAP_SLICES)
		map->slice_shift++;
	vec_each(range, &map->ranges)
		for (uint64_t slice = range->start >> map->slice_shift;
		     slice < range->end >> map->slice_shift; slice++)
			if (slice << map->slice_shift >= range->start)
				map->slices[slice] = (int16_t)(range->node + 1);
}

/* A block can straddle two nodes and spans can overlap: such addresses get no node. */
void physmap_settle(struct physmap *map, struct claims *claims)
{
	int64_t count = 0, sum = 0, squares = 0;
	uint64_t start = 0;

	vec_sort_by(&claims->edges, address);
	vec_each(edge, &claims->edges) {
		if (count > 0 && edge->address > start) {
			/* All claimants are one node exactly when their ids do not vary. */
			const int node =
				sum * sum == count * squares ? (int)(sum / count) : NO_NODE;
			struct phys_range *last = map->ranges.count ? vec_last(&map->ranges) : NULL;

			if (last && last->end == start && last->node == node)
				last->end = edge->address;
			else
				vec_add(&map->ranges,
					(struct phys_range){ start, edge->address, node });
		}
		start = edge->address;
		count += edge->step;
		sum += (int64_t)edge->step * (int16_t)edge->node;
		squares += (int64_t)edge->step * (int16_t)edge->node * (int16_t)edge->node;
	}
	vec_free(&claims->edges);
	fill_slices(map);
}

/* Claims each part of a range that the zones of only one node span. */
static void claim_by_zones(struct claims *claims, const struct phys_range *range,
			   const struct physmap *zones)
{
	vec_each(span, &zones->ranges) {
		const uint64_t start = MAX(span->start, range->start);
		const uint64_t end = MIN(span->end, range->end);

		if (span->node != NO_NODE && start < end)
			physmap_claim(claims, span->node, start, end - start);
	}
}

/* A block is as large as 2 GiB, and the boundary between two nodes can be inside one. */
static void divide_shared_blocks(struct physmap *map, const char *root)
{
	AUTO(physmap_free) struct physmap zones = { 0 };
	struct claims claims = { 0 };

	read_zones(&zones, root);
	vec_each(range, &map->ranges) {
		if (range->node == NO_NODE)
			claim_by_zones(&claims, range, &zones);
		else
			physmap_claim(&claims, range->node, range->start,
				      range->end - range->start);
	}
	physmap_free(map);
	physmap_settle(map, &claims);
}

/* The width that the kernel reports leaves out the bits that memory encryption takes. */
static uint64_t read_tag_bits(const char *root)
{
	AUTO_FREE char *text = file_read("%s/proc/cpuinfo", root);
	const uint64_t width = file_field_number(text, "address sizes", 10);

	return width >= 32 && width < 64 ? UINT64_MAX << width : 0;
}

/* It covers the nodes that have appeared since the topology was read, too. */
static uint64_t hash_sizes(const char *root)
{
	AUTO_FREE struct numbers nodes = { 0 };
	uint64_t hash = 0;

	file_list_numbered(&nodes, "node", "%s/sys/devices/system/node", root);
	vec_each(node, &nodes.list)
		hash = hash_mix(hash_mix(hash, (uint64_t)*node),
				nodes_read_memory(root, (int)*node).total);
	return hash;
}

void physmap_read(struct physmap *map, const char *root, const struct topology *topology)
{
	/* This comes first, so that the next refresh sees a change made while we read. */
	const uint64_t sizes_hash = hash_sizes(root);
	struct claims claims = { 0 };

	*map = (struct physmap){ 0 };
	read_blocks(&claims, root, topology);
	if (!claims.edges.count) {
		read_zones(map, root);
	} else {
		physmap_settle(map, &claims);
		if (vec_find(range, &map->ranges, range->node == NO_NODE))
			divide_shared_blocks(map, root);
	}
	map->tag_bits = read_tag_bits(root);
	map->sizes_hash = sizes_hash;
}

bool physmap_refresh(struct physmap *map, const char *root, const struct topology *topology)
{
	if (hash_sizes(root) == map->sizes_hash)
		return false;
	physmap_free(map);
	physmap_read(map, root, topology);
	return true;
}

void physmap_free(struct physmap *map)
{
	vec_free(&map->ranges);
	*map = (struct physmap){ 0 };
}

int physmap_node(const struct physmap *map, uint64_t tagged)
{
	const uint64_t address = tagged & ~map->tag_bits;
	const uint64_t slice = address >> map->slice_shift;
	size_t at;

	if (!address)
		return NO_NODE;
	if (slice < PHYSMAP_SLICES && map->slices[slice])
		return map->slices[slice] - 1;
	at = vec_lower_bound(range, &map->ranges, range->end <= address);
	return at < map->ranges.count && map->ranges.items[at].start <= address
		       ? map->ranges.items[at].node
		       : NO_NODE;
}
