/*
 * What a node's memory holds, and what the kernel did to it in an interval. The same struct
 * describes the whole machine, since the kernel counts some things only for that. A figure that the
 * kernel does not give is NAN.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MOST_HUGE_POOLS 4
/* The kernel reclaims and scans in bursts, so its rates are taken over this long. */
#define VM_WINDOW_SECONDS 10
#define VM_WINDOW_PARTS 6

/* All are in pages, but for the faults and the last two. */
enum vm_counter {
	VM_NUMA_MISS,	   /* Put on this node, though they were meant for another. */
	VM_NUMA_FOREIGN,   /* Meant for this node, and put on another. */
	VM_PROMOTED,	   /* To this node, from a slower tier. */
	VM_DEMOTED,	   /* From this node, to a slower tier. */
	VM_REFAULTED,	   /* Of files: dropped from the cache, and read again. */
	VM_SWAP_REFAULTED, /* Back from swap. */
	VM_PAGED_OUT,	   /* Written by reclaim, nearly always to swap. */
	/* The rest are known only for the whole machine. */
	VM_HINT_FAULTS,
	VM_LOCAL_HINT_FAULTS,
	VM_MIGRATED, /* By NUMA balancing. */
	VM_RECLAIMED,
	VM_DIRECTLY_RECLAIMED, /* The part of those for which an allocation had to wait. */
	VM_SWAPPED_IN,
	VM_SWAPPED_OUT,
	VM_STALLS, /* Allocations that found no memory on their nodes. A cgroup's limit is not one.
		    */
	VM_OOM_KILLS,
	VM_COUNTERS
};

/* The hugetlb pages of one size, in bytes. */
struct huge_pool {
	uint64_t page_bytes, total, free;
};

struct node_state {
	unsigned int intervals;		/* How many its counts cover. With 0, nothing is known. */
	int node;			/* An id, or NO_NODE for the whole machine. */
	double anonymous, slab;		/* Bytes. */
	double page_cache, shared;	/* Bytes. The first includes the second. */
	double tier;			/* A lower one is faster. */
	double zone_reclaim_mode;	/* Of the machine. */
	double balancing_mode, ksm_run; /* Likewise: kernel.numa_balancing, and KSM's `run`. */
	double ksm_across; /* Likewise: the bytes that KSM saves, if it merges across nodes. */
	/* Free bytes above the watermarks: the lesser of the last interval's two readings. */
	double spare;
	double seconds;		    /* That its counts cover. */
	double counts[VM_COUNTERS]; /* In the interval. */
	size_t pool_count;	    /* Empty pools count too. It is 0 if they are not known. */
	struct huge_pool pools[MOST_HUGE_POOLS]; /* By ascending page size. */
};

/* The counts of some seconds, and the least that was to spare in them. */
struct vm_counts {
	double seconds, spare, counts[VM_COUNTERS];
};

/* The latest counts, however short the intervals are. A zeroed one has none. */
struct vm_window {
	struct vm_counts parts[VM_WINDOW_PARTS]; /* The newest first. */
};

/* Takes one interval's state. One whose counts are unknown starts the window afresh. */
void vm_window_add(struct vm_window *window, const struct node_state *state);
/* Of the last VM_WINDOW_SECONDS or a little more; or of the state, if that covers longer. */
struct vm_counts vm_window_sum(const struct vm_window *window, const struct node_state *state);

/* Takes the state at the end of a later interval, and adds up the counts. */
void node_state_add(struct node_state *state, const struct node_state *later);
/* Of all pools together. Returns false if the kernel lists none. */
bool node_state_sum_pools(const struct node_state *state, struct huge_pool *sum);
