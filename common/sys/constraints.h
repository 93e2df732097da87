/* Where a process may run and keep its pages, where they are, and what room the nodes have. */
#pragma once

#include "common/sys/cpuset.h"
#include "common/sys/numa_maps.h"

/* It holds for the mappings from `start` up to the next binding. Nodes are ids here. */
struct binding {
	uint64_t start;
	enum policy policy;
	struct idset nodes;
	bool shared; /* Other processes map most of the same pages. */
	bool giant; /* Its pages are of 1 GiB: too large for a rate limit, and from a fixed pool. */
};

struct constraints {
	/* Ascending. The first is the program's, and so the task's. */
	VEC(struct binding) bindings;
	struct cpuset cpuset;
	struct idset mems; /* What that allows. */

	struct node_bytes resident;
	uint64_t shared_bytes;
	struct node_bytes room; /* Free memory and idle page cache, less a reserve. */
};

/*
 * From the sys/ and proc/ under `root`. It walks the process's page tables, holding its mmap lock,
 * and so gives NULL for one with more than `most_bytes` resident, as for one that cannot be read;
 * unless that one's own policy is to interleave, which is then all that is known of its pages.
 */
struct constraints *constraints_read(const char *root, int pid, uint64_t most_bytes);
/* Accepts NULL. */
void constraints_free(struct constraints *constraints);

/* Never NULL. Without `constraints` everything has the default policy. */
const struct binding *constraints_binding(const struct constraints *constraints, uint64_t address);
/*
 * Whether a policy is against putting its pages on this node; one that interleaves is against any.
 */
bool binding_opposes(const struct binding *binding, int node);
uint64_t constraints_read_room(const char *root, int node);
