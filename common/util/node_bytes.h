/* An amount of memory for each node. A zeroed one has none on any. */
#pragma once

#include "common/util/alloc.h"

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
/* Adds the amounts in "N0=12 N1=34", each times `unit`, from the rest of a line. */
void node_bytes_parse(struct node_bytes *bytes, const char *text, uint64_t unit);
/* Keeps the proportions, and makes them add up to `total`. With none on any node it stays so. */
void node_bytes_scale_to(struct node_bytes *bytes, uint64_t total);
/* Multiplies the amount on each node. */
void node_bytes_scale(struct node_bytes *bytes, double factor);
