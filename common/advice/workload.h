/* A service as advice sees it: its processes in one snapshot, those out of scope, and its devices.
 */
#pragma once

#include "common/advice/action.h"
#include "common/model/inventory.h"
#include "common/model/snapshot.h"
#include "common/sys/constraints.h"

struct diagnosis {
	const char *cause; /* NULL if there is nothing to advise. */
	const char *evidence;
	const struct action *actions, *undo; /* NULL without the constraints. */
	const char *lasting;		     /* Or NULL. */
	double predicted_pct;
	bool undecided;	    /* It has no cause because the samples do not yet tell who uses what. */
	unsigned int stage; /* It needs the room that those of earlier stages make. */
};

struct workload {
	uint64_t key;
	struct service service;
	const struct snap_task *busiest; /* In the snapshot; a living one, if there is any. */
	VEC(size_t) processes;		 /* Their indexes there. */
	VEC(int) pids;			 /* The living, in scope or not. The root is first. */
	VEC(const struct inventory_process *) entries;
	double cores;		     /* That it keeps busy, in scope. */
	VEC(int) unseen;	     /* The node's index, for each running thread out of scope. */
	const struct device *device; /* One that reads and writes its memory by itself; or NULL. */

	/* For the caller to set before a plan is made. */
	const struct constraints *constraints; /* NULL if they are unknown. */
	double least_gain; /* A smaller share of its accesses is not worth a command. */

	struct diagnosis diagnosis;
};

struct workloads {
	VEC(struct workload) list;
	size_t *of_process; /* A position, for each process that ran. */
};

/* One for each service that ran. Each of the kernel's threads stands alone. */
void workloads_find(struct workloads *workloads, const struct snapshot *snapshot);
void workloads_free(struct workloads *workloads);

/* Reorders a copy of its pids, as constraints_read_service() wants them. */
void workload_put_busiest_first(const struct workload *workload, int *pids);

double task_cores(const struct snapshot *snapshot, const struct snap_task *task);
