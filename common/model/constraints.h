/* Where a process may run and keep its pages, where they are, and what room the nodes have. */
#pragma once

#include "common/model/binders.h"
#include "common/util/node_bytes.h"

/* A preference counts as a binding, and so does interleaving over one node. */
enum policy { POLICY_DEFAULT, POLICY_BOUND, POLICY_INTERLEAVED };

struct cpuset {
	struct idset affinity; /* Of its first thread. */
	bool pinned_apart;     /* Some other thread has another. */
	/*
	 * What the cpusets of all its threads allow, less isolated CPUs unless it has only those.
	 */
	struct idset cpus;
	VEC(struct cpuset_limit) limits; /* The innermost first. */
	struct idset parent_mems;	 /* The nodes that they may be given. */
};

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
	bool forked; /* It is private, but a fork has left most of its pages shared. */
	bool huge;   /* Its pages are from a pool. */
	bool giant; /* Its pages are of 1 GiB: too large for a rate limit, and from a fixed pool. */
};

/* Those that hand a freed block to a thread on any node. Recordings store these numbers. */
enum allocator {
	ALLOCATOR_OTHER,
	ALLOCATOR_JEMALLOC,
	ALLOCATOR_TCMALLOC,
	ALLOCATOR_GLIBC,
	ALLOCATORS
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
	uint64_t transparent_bytes; /* In transparent huge pages. */
	enum allocator allocator;
	bool has_sockets; /* Only for a service, as is the next. */
	struct binders binders;
	struct node_bytes room, huge_room; /* See sys/nodes.h. */

	/* More of its service. The sizes, the cpuset's CPUs and `mems` above are then of them all.
	 */
	VEC(struct constraints *) others;
};

struct service_policies {
	uint64_t service; /* Its key. */
	int root;
	/* The busiest first. Of a service that has ended, there is only that one. */
	const int *pids;
	size_t pid_count;
	bool ended;
	bool pending;			       /* They are still being read. */
	const struct constraints *constraints; /* Borrowed; NULL if they could not be read. */
	uint64_t
		state; /* A hash of what the inventory shows of them, which changes when they do. */
};

/*
 * The part of the inventory that is read only for the services that their samples single out, since
 * it takes a walk of their page tables. A zeroed one is empty.
 */
struct policy_inventory {
	VEC(struct service_policies) services;
	struct arena arena;
};

/* As numa_maps spells it, such as "bind:0-1". Adds its nodes. */
enum policy policy_parse(const char *text, struct idset *nodes);

/* NULL if it is not listed. Accepts NULL. */
const struct service_policies *policy_inventory_find(const struct policy_inventory *policies,
						     uint64_t service);
void policy_inventory_free(struct policy_inventory *policies);

/* Those of one process of a service; or if it was not read, the first one's. Accepts NULL. */
const struct constraints *constraints_of(const struct constraints *constraints, int pid);
/* Accepts NULL. */
void constraints_free(struct constraints *constraints);

/* Never NULL. Without `constraints` everything has the default policy. */
const struct binding *constraints_binding(const struct constraints *constraints, uint64_t address);
/* Never NULL: the first binding that opposes the node, or else one with the default policy. */
const struct binding *constraints_opposing(const struct constraints *constraints, int node);
/*
 * Whether a policy is against putting its pages on this node; one that interleaves is against any.
 */
bool binding_opposes(const struct binding *binding, int node);
