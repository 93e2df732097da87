/*
 * A task's share of the last-level cache and of memory bandwidth, from a monitoring group of our
 * own. It never mounts or unmounts resctrl, and takes no task out of someone else's group.
 */
#pragma once

#include "common/util/alloc.h"
#include "common/util/error.h"

/* NAN for a figure that the machine does not give, or not yet. */
struct cache_use {
	double occupancy;	       /* Bytes. */
	double total_rate, local_rate; /* Bytes a second, since the last reading. */
	struct error problem;	       /* Empty if there is none. */
};

struct resctrl {
	const char *root; /* Where it is mounted. */
	char *group;	  /* Ours, or NULL. */
	int pid, tid;
	uint64_t read_at;
	struct domain_counts {
		VEC(double) bytes; /* The last reading of each L3 domain. */
	} total, local;
};

/* Of all threads of a process, or of one if `tid` is not 0. Another task replaces the group. */
void resctrl_read(struct resctrl *resctrl, int pid, int tid, struct cache_use *use);
/* Removes the group, which puts its tasks back where they were. */
void resctrl_release(struct resctrl *resctrl);
