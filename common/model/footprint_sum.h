/*
 * The resident memory of several processes: the sum of their Pss. For hugetlb pages, and for
 * processes whose Pss is unknown, each segment that they share counts once.
 */
#pragma once

#include "common/model/inventory.h"
#include "common/util/intmap.h"

/* A zeroed one is empty. */
struct footprint_sum {
	/* Known if any process's is. It is final after footprint_sum_finish(), and lists no shared
	 * parts. */
	struct footprint total;
	unsigned int unknown; /* The processes that it leaves out. */
	bool by_pss;  /* Set before the first is added; or else it sums their resident sizes. */
	bool guessed; /* For want of Pss, relatives were taken to share the same private pages. */
	struct intmap segments;
};

void footprint_sum_add(struct footprint_sum *sum, const struct footprint *footprint);
/* Takes off what was counted twice. That needs an inventory with INVENTORY_SHARING. */
void footprint_sum_finish(struct footprint_sum *sum, const struct inventory *inventory);
/*
 * Adds to zeroed `bytes` what the processes have mapped of one segment between them, and tells
 * whether that is exact. Returns how many of them map it.
 */
unsigned int footprint_sum_segment(const struct footprint_sum *sum,
				   const struct inventory *inventory, uint64_t key,
				   struct node_bytes *bytes, bool *exact);
void footprint_sum_free(struct footprint_sum *sum);
