/*
 * Findings that no service's remote share shows, and what keeps the machine from being called
 * healthy. They rest on the kernel's own counts and on the inventory. docs/health.md has the rules.
 */
#pragma once

#include "common/advice/assessment.h"

/* Nodes are ids here. Each cause sets the members that it needs. */
struct machine_finding {
	enum cause cause;
	double lost_cores; /* NAN for a wait that is not measured. Such a finding comes first. */
	const struct assessment *service; /* The one that is to change; or NULL. */

	struct idset nodes, others; /* Those that it is about, and those that have the room. */
	double swapped, reread, reclaimed; /* Bytes a second. */
	double bytes; /* That are to spare on the others; or that are merged. */
	double hint_rate, local_share;
	int threads, cpus; /* So many are running on so few. */
	double idle_cores; /* On the others. */
	bool by_cpuset;	   /* That binds the service, and not a memory policy. */

	/* Each is NULL if there is none. A service has `lasting` in place of `keep`. */
	const struct action *actions, *keep;
	struct commands commands;
	struct start_settings lasting;
};

struct advice;

static inline bool origin_samples_code(const struct origin *origin)
{
	return strcmp(origin->source, "ibs-fetch") == 0;
}

/* The services are those in scope, here and below. Adds the ones whose policies are needed. */
void machine_list_needs(struct policy_inventory *policies, const struct snapshot *snapshot,
			const struct assessment *services, size_t count);
/* Adds to `machine` and `unadvised`, once the services have their own findings. */
void machine_examine(struct advice *advice, const struct assessment *services, size_t count,
		     const struct policy_inventory *policies);

/* In bytes: what is free above the watermarks, and the page cache that could be dropped. */
double machine_room(const struct snapshot *snapshot, int node);
/* The bytes of clean page cache on a node that is full, if they are much of it; otherwise 0. */
double machine_cache_that_fills(const struct snapshot *snapshot, int id);
/* How to start a service so that its pages go to this node. */
enum start_policy machine_start_policy(const struct snapshot *snapshot,
				       const struct constraints *constraints, int id);
