/* Notes the parts of a footprint that other processes may map too. */
#pragma once

#include "common/inventory/footprint.h"

/* For a mapping of a file or of shared memory. */
void shared_parts_add_mapping(struct footprint *footprint, const struct mapping *mapping,
			      enum memory_kind kind, const struct node_bytes *bytes);
/* For a small mapping of a file, by its path and its place among that file's mappings. */
void shared_parts_add_small(struct footprint *footprint, uint64_t key,
			    const struct node_bytes *bytes);
/* For private memory, of which a fork may have left some pages shared. */
void shared_parts_add_forked(struct footprint *footprint, struct measured_process *process,
			     uint64_t start, const struct node_bytes *bytes);

/* Below this, it is not worth finding out which of a mapping's pages are shared. */
#define SMALL_PART_BYTES (UINT64_C(2) << 20)
