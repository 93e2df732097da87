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

/* From the nodes' memory blocks in sysfs, or else from the spans in proc/zoneinfo. */
void physmap_read(struct physmap *map, const char *root, const struct topology *topology);
void physmap_free(struct physmap *map);
/* A node id, or NO_NODE. */
int physmap_node(const struct physmap *map, uint64_t address);
