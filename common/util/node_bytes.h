/* An amount of memory for each node. A zeroed one has none on any. */
#pragma once

#include "common/util/alloc.h"

#include <stdint.h>

struct node_bytes {
	VEC(uint64_t) by_id;
};

uint64_t node_bytes_of(const struct node_bytes *bytes, int node);
uint64_t node_bytes_total(const struct node_bytes *bytes);
void node_bytes_add(struct node_bytes *bytes, unsigned long node, uint64_t more);
void node_bytes_merge(struct node_bytes *bytes, const struct node_bytes *more);
void node_bytes_free(struct node_bytes *bytes);
/* Raises the amount on each node to at least that of `other`. */
void node_bytes_raise(struct node_bytes *bytes, const struct node_bytes *other);
/* Multiplies the amount on each node. */
void node_bytes_scale(struct node_bytes *bytes, double factor);
