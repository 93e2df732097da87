/* A service as advice sees it: its processes, in scope or not, and its device. */
#pragma once

#include "common/advice/finding.h"
#include "common/model/inventory.h"
#include "common/model/snapshot.h"
#include "common/stats/estimate.h"

/* What a service is judged by. The counters tell how remote it is, and placement then tells why. */
enum basis { BASIS_SAMPLES, BASIS_COUNTERS, BASIS_PLACEMENT };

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
	/* It has such devices open on several nodes, and any of them may be the one in use. */
	bool device_unknown;

	/* For the caller to set before it is examined. */
	const struct constraints *constraints; /* NULL if they are unknown. */
	double least_gain; /* A smaller share of its accesses is not worth a command. */
	bool move_failed, threads_stay; /* See struct advice_scope. */
	enum basis basis;
	struct estimate share; /* The remote one, by that basis. */

	const struct finding *finding; /* NULL unless it was examined. */
};

struct workloads {
	VEC(struct workload) list;
	size_t *of_process; /* A position, for each process that ran. */
};

/* One for each service that ran. Each of the kernel's threads stands alone. */
void workloads_find(struct workloads *workloads, const struct snapshot *snapshot);
void workloads_free(struct workloads *workloads);
/* Of the one that the process is in, or would be in if it ran. */
struct service workload_service_of(const struct snap_task *process);
uint64_t workload_key_of(const struct snap_task *process);

/* An entry whose policies are yet to be read. Its pids go into the arena. */
struct service_policies workload_policy_entry(const struct workload *workload, struct arena *arena);

/* With no source, advice goes by where the threads and the pages are. */
static inline bool goes_by_placement(const struct snapshot *snapshot)
{
	return origin_is_none(&snapshot->origin);
}

static inline bool by_placement(const struct workload *workload)
{
	return workload->basis != BASIS_SAMPLES;
}

/* Once it is examined: whether it ended before its policies were read, in a run that reads them. */
static inline bool workload_ended_unread(const struct workload *workload,
					 const struct snapshot *snapshot)
{
	return !workload->pids.count && snapshot->inventory;
}

double task_cores(const struct snapshot *snapshot, const struct snap_task *task);
/* Of its memory: on nodes where it does not run. It is 0 if that would fit in the cache. */
double process_share_away(const struct inventory_process *entry);
