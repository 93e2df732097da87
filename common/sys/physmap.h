/* Which node a physical address is on. */
#pragma once

#include "common/model/topology.h"

struct phys_range {
	uint64_t start, end;
	int node; /* NO_NODE where several nodes claim it. */
};

#define PHYSMAP_SLICES 256

struct physmap {
	VEC(struct phys_range) ranges; /* Ascending and disjoint. */
	/* For equal slices of all addresses, the node plus one; 0 where it takes a search. */
	int16_t slices[PHYSMAP_SLICES];
	unsigned int slice_shift;
	uint64_t tag_bits; /* Bits that are not part of an address, such as AMD's encryption bit. */
	uint64_t sizes_hash; /* Of each node's amount of memory, when the map was read. */
};

/* Where a node's claim on physical addresses starts or stops. */
struct edge {
	uint64_t address;
	int node, step;
};

struct claims {
	VEC(struct edge) edges;
};

void physmap_claim(struct claims *claims, int node, uint64_t start, uint64_t size);
/* Fills an empty map, and frees the claims. */
void physmap_settle(struct physmap *map, struct claims *claims);

/*
 * From the nodes' memory blocks in sysfs. The spans in proc/zoneinfo divide a block that is in
 * several nodes, and serve alone where there are no blocks.
 */
void physmap_read(struct physmap *map, const char *root, const struct topology *topology);
/*
 * Reads the map again if memory has gone online or offline, and returns whether it has. To find
 * that out costs one small file for each node.
 */
bool physmap_refresh(struct physmap *map, const char *root, const struct topology *topology);
void physmap_free(struct physmap *map);
/* The node id of an address, which may have tag bits; NO_NODE if the address does not tell. */
int physmap_node(const struct physmap *map, uint64_t tagged);
