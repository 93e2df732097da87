/* Why one service's accesses are remote, and what to do. wording.h puts it into sentences. */
#pragma once

#include "common/advice/action.h"
#include "common/model/constraints.h"
#include "common/stats/estimate.h"

enum cause {
	CAUSE_NONE,
	CAUSE_DEVICE,
	CAUSE_SHARED,
	CAUSE_PINNED,
	CAUSE_WANDERING,
	CAUSE_POLICY,
	CAUSE_KERNEL,
	CAUSE_SLOW_TIER,
	CAUSE_MISPLACED,
	CAUSE_PAGE_CACHE,
	CAUSE_NODE_FULL,
	CAUSE_SPILL,
	CAUSE_FIRST_TOUCH,
	CAUSE_BALANCING,
	CAUSE_HUGE_PAGES,
	CAUSE_ALLOCATOR,
	CAUSE_UNEXPLAINED,
	/* These are in machine.h, as balancing can be. */
	CAUSE_ZONE_RECLAIM,
	CAUSE_PRESSURE,
	CAUSE_KSM,
	CAUSE_QUEUEING,
};

/* Some causes show in more than one way. */
enum variant {
	VARIANT_USUAL,
	VARIANT_INTERRUPTS, /* A device: its interrupts, and so its packets, are on another node. */
	VARIANT_SEGMENT,    /* Shared: with other services. */
	VARIANT_FAILED_MOVE, /* Pinned: known from a move that failed. */
	VARIANT_CPUSET,	     /* A policy: it is the cpuset that binds. */
	VARIANT_PARTS,	     /* Misplaced or spill: several nodes use separate parts. */
	VARIANT_PROCESSES,   /* Misplaced: its processes are kept to different nodes. */
	VARIANT_DEFICIT,     /* Spill: a full node serves fewer accesses than it makes. */
	VARIANT_NO_MEMORY,   /* A full node: it has no memory at all. */
	VARIANT_INTERLEAVE,  /* A policy: it spreads pages that one node uses. */
	VARIANT_POOL,	     /* Huge pages, or a spill: the pages are from a pool. */
	VARIANT_FINE,	     /* First touch: the parts are too small to be moved one by one. */
	VARIANT_LARGE_COPY,  /* Misplaced or cached: to move the threads is cheaper. */
};

enum move { MOVE_NOTHING, MOVE_THREADS, MOVE_PAGES, MOVE_BOTH };

/* What is against moving the threads to the far node. */
enum obstacle {
	OBSTACLE_NO_CPUS,
	OBSTACLE_DEVICE,
	OBSTACLE_SMALL_GAIN,
	OBSTACLE_BUSY_CPUS,
	OBSTACLE_LAUNCHER
};

enum start_policy {
	START_UNCHANGED,
	START_PREFERRED, /* Unlike a binding, it cannot run out of memory while others have some. */
	START_BOUND, /* Unlike a preference, it makes the kernel drop page cache to make room. */
	START_INTERLEAVED,
	START_LOCAL,
	START_ALTERED, /* No policy helps: the program or its own settings have to change. */
};

enum alteration { ALTER_FIRST_TOUCH, ALTER_TRANSPARENT_PAGES, ALTER_POOL, ALTER_ARENAS };

/* How to start a service so that it is well placed from then on. */
struct start_settings {
	enum start_policy policy;
	enum alteration alteration;
	enum allocator allocator;
	struct idset nodes;
	struct idset cpus; /* Empty to leave them as they are. */

	/* The rest is set by lasting_fit(). */
	struct idset allowed; /* The nodes that its cpuset has to allow, if it does not yet. */
	const struct action *widening; /* The steps to that; or NULL. */
	bool cpuset_by_hand;	       /* They are not all, since no command would last. */
	const char *harm;	       /* Why there are none while it runs; or NULL. */
	const struct binders *binders; /* NULL if they are unknown. */
	bool policy_opposes,
		affinity_opposes; /* Those that it has, or starts with, are in the way. */
};

/* What shows a cause. Each sets the members that it needs. */
struct symptom {
	enum cause cause;
	enum variant variant;
	double share;  /* Of the accesses; for the kernel and for wandering, of the remote ones. */
	int node;      /* The one that it is about, where that need not be the far one. */
	double served; /* By that node or the far one, of the accesses in question. */
	uint64_t bytes, room;
	const char *name;    /* Of a device or a file. */
	struct idset owners; /* The nodes that use parts of its memory. */
	enum policy_owner bound_by;
	enum allocator allocator;
};

/* Nodes are ids here. Shares are from 0 to 1, and are weighed by cell_by_cost(). */
struct finding {
	struct symptom symptom;
	struct estimate floor; /* See floor.h. */
	bool undecided;	       /* It has no cause, but is not proven to be near its floor. */
	bool only_read; /* Several nodes use its pages, and no sample is of a write to them. */
	int home, far;	/* They make most of its accesses, and serve most of the remote ones. */
	double kernel_share;	      /* Remote, and to the kernel's memory. */
	double hint_rate, moved_rate; /* Of NUMA balancing on the machine; NAN if it is off. */
	enum obstacle obstacle;
	double idle_cores, needed_cores; /* On the far node. */

	enum move move;
	int destination;  /* Where that leaves the threads and their pages together; or NO_NODE. */
	double predicted; /* The remote share after it. */
	double predicted_worst;	      /* If the kernel's memory does not follow the threads. */
	bool evens_affinities;	      /* Its threads have different ones now. */
	bool lacks_undo;	      /* No command would restore the start. */
	unsigned int stage;	      /* It needs the room that the moves of earlier stages make. */
	const struct action *actions; /* NULL where its policies are unknown. */
	struct commands commands;
	struct start_settings lasting;
};
