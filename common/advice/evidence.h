/*
 * One interval can hold too few samples of a process to judge it by. This keeps them from one
 * snapshot to the next, until the process's threads or pages move. A zeroed one has none.
 */
#pragma once

#include "common/model/snapshot.h"

struct evidence {
	struct intmap processes; /* By serial number. */
	uint64_t until_ns;
	struct snapshot *pooled; /* Or NULL. It borrows most of its parts from the latest. */
};

/*
 * Returns the snapshot with the earlier accesses of such processes added, and weighed so that they
 * still stand for one interval. That lasts until the next snapshot is added, and no longer than
 * this one. To add the same snapshot again, or an older one, changes nothing.
 */
const struct snapshot *evidence_add(struct evidence *evidence, const struct snapshot *snapshot);
void evidence_free(struct evidence *evidence);
