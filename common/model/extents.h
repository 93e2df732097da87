/*
 * Ranges of one address space that do not overlap, in order. A fork shares them with its parent
 * until one of the two changes a part.
 */
#pragma once

#include "common/util/alloc.h"

struct trace;

struct extent {
	uint64_t start, end, time;
	struct trace *trace; /* The code that made it, or NULL. */
	uint32_t weight;     /* For a sample, how many bytes or faults it stands for. */
	int tid, pid;
	int16_t node;
	/* These two are for sampled_touches.c. */
	bool faulted; /* Of a block: one of its pages has been touched for the first time. */
	bool huge;    /* Of a fault: it is taken to have been on a huge page. */
};

#define CHUNK_ITEMS 64

/* It is never empty. */
struct extent_chunk {
	unsigned int references, count;
	struct extent items[CHUNK_ITEMS];
};

/* It starts zeroed, but for `bytes`, which counts the memory of all maps that share it. */
struct extents {
	size_t *bytes;
	VEC(struct extent_chunk *) chunks;
};

struct bounds {
	uint64_t start, end;
};

struct neighbours {
	const struct extent *below, *above; /* Each may be NULL. */
};

/* Replaces what it overlaps. */
void extents_put(struct extents *extents, const struct extent *extent);
/* An extent that reaches out of the range keeps that part. */
void extents_erase(struct extents *extents, uint64_t start, uint64_t end);
/* Into an empty one. */
void extents_share(struct extents *extents, const struct extents *from);
void extents_clear(struct extents *extents);

/* The results of these last until the next change. `below` may hold the address. */
struct neighbours extents_around(const struct extents *extents, uint64_t address);
/* The same, without those that lie outside the bounds. */
struct neighbours extents_around_in(const struct extents *extents, struct bounds bounds,
				    uint64_t address);
const struct extent *extents_nearest(struct neighbours near, uint64_t address);
/* It is 0 for an address in the extent. */
uint64_t extent_distance(const struct extent *extent, uint64_t address);
const struct extent *extents_find(const struct extents *extents, uint64_t address);
/* The first that ends after the address, or NULL. */
const struct extent *extents_from(const struct extents *extents, uint64_t address);

#define extents_each(extent_, extents)                                \
	vec_each(chunk_, &(extents)->chunks)                          \
		for (const struct extent *extent_ = (*chunk_)->items; \
		     extent_ < (*chunk_)->items + (*chunk_)->count; extent_++)
