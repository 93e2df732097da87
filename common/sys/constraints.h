/* Where a process may run and keep its pages, where they are, and what room the nodes have. */
#pragma once

#include "common/sys/cpuset.h"
#include "common/sys/numa_maps.h"

/* Whose policy a mapping is under. */
enum policy_owner {
	POLICY_OF_PROCESS, /* As numactl sets it. */
	POLICY_OF_THREAD,  /* Another thread set its own, and the pages are where that puts them. */
	POLICY_OF_MAPPING, /* From mbind(). */
};

/* It holds for the mappings from `start` up to the next binding. Nodes are ids here. */
struct binding {
	uint64_t start;
	enum policy policy;
	struct idset nodes;
	enum policy_owner owner;
	bool shared; /* Processes outside its service may map most of the same pages. */
	bool huge;   /* Its pages are from a pool. */
	bool giant; /* Its pages are of 1 GiB: too large for a rate limit, and from a fixed pool. */
};

struct constraints {
	int pid;
	int task; /* The pid; or if the first thread has exited, another thread. */
	VEC(struct binding) bindings; /* Ascending. */
	struct binding own;	      /* The policy of `task`. */
	struct cpuset cpuset;
	struct idset mems; /* What that allows. */

	struct node_bytes resident;
	/* Parts of that, which can overlap. Several processes map what is common. */
	struct node_bytes common, shared, huge;
	uint64_t pinned_bytes;
	bool move_failed; /* See failed_moves.h. Only for a service, as is the next. */
	bool has_sockets;
	struct node_bytes room, huge_room; /* See room.h. */

	/* More of its service. The sizes, the cpuset's CPUs and `mems` above are then of them all.
	 */
	VEC(struct constraints *) others;
};

/*
 * From the sys/ and proc/ under `root`. It walks the process's page tables, holding its mmap lock,
 * and so gives NULL for one with more than `most_bytes` resident, as for one that cannot be read;
 * unless that one's own policy is to interleave, which is then all that is known of its pages.
 */
struct constraints *constraints_read(const char *root, int pid, uint64_t most_bytes);
/*
 * The same for a service, whose busiest process comes first. Those for which there is no time are
 * taken to be like the rest.
 */
struct constraints *constraints_read_service(const char *root, const int *pids, size_t count,
					     uint64_t most_bytes);
/* Those of one process of a service; or if it was not read, the first one's. Accepts NULL. */
const struct constraints *constraints_of(const struct constraints *constraints, int pid);
/* Accepts NULL. */
void constraints_free(struct constraints *constraints);

/* Never NULL. Without `constraints` everything has the default policy. */
const struct binding *constraints_binding(const struct constraints *constraints, uint64_t address);
/*
 * Whether a policy is against putting its pages on this node; one that interleaves is against any.
 */
bool binding_opposes(const struct binding *binding, int node);
