#include "common/advice/lasting.h"

#include "common/advice/remedy.h"
#include "common/advice/thresholds.h"

#include <fnmatch.h>

static void leave_threads(struct start_settings *settings)
{
	settings->policy = START_LOCAL;
	idset_free(&settings->nodes);
	idset_free(&settings->cpus);
}

/* A container's engine writes the cgroups below the slices, and does so anew at each start. */
static void widen(const struct analysis *analysis, const struct idset *lacking,
		  struct start_settings *settings)
{
	const struct cpuset *cpuset = &analysis->constraints->cpuset;
	const bool contained = analysis->workload->service.kind == SERVICE_CONTAINER;
	const struct cpuset_limit *harmful =
		vec_find(limit, &cpuset->limits, idset_intersects(&limit->harmful, lacking));

	idset_merge(&settings->allowed, &analysis->constraints->mems);
	idset_merge(&settings->allowed, lacking);
	settings->cpuset_by_hand = !contained && !cpuset->limits.count;
	if (harmful) {
		settings->harm = arena_text(analysis->arena, harmful->harm ?: "disturb a process");
		settings->cpuset_by_hand = true;
		return;
	}
	vec_each(limit, &cpuset->limits) {
		struct action action;

		if (!action_widening(&action, limit, lacking, analysis->arena))
			continue;
		action.lasting = true;
		action.drop_in = arena_text(analysis->arena, limit->drop_in);
		action.next = settings->widening;
		if (limit->manager == CPUSET_OF_UNIT ||
		    (limit->manager == CPUSET_BY_HAND && !contained)) {
			settings->widening = action_keep(analysis->arena, action);
		} else {
			settings->cpuset_by_hand |= !contained;
			idset_free(&action.nodes);
		}
	}
}

static bool is_written_wrapper(const struct binder *binder)
{
	return binder->kind == BINDER_WRAPPER && binder->place;
}

/* An affinity can be changed from outside, but the next start has the wrapper's again. */
static void find_opponents(const struct analysis *analysis, struct start_settings *settings)
{
	const struct constraints *constraints = analysis->constraints;
	const struct binder *pinner = &constraints->binders.of[BOUND_AFFINITY];
	const bool on_one_node =
		settings->policy != START_LOCAL && settings->policy != START_INTERLEAVED;

	settings->policy_opposes =
		on_one_node ? binding_opposes(&constraints->own, idset_next(&settings->nodes, 0))
			    : constraints->own.policy != POLICY_DEFAULT;
	settings->policy_opposes |= constraints->own.policy == POLICY_DEFAULT &&
				    is_written_wrapper(&constraints->binders.of[BOUND_POLICY]);
	settings->affinity_opposes =
		idset_count(&settings->cpus) &&
		(!idset_is_within(&constraints->cpuset.affinity, &settings->cpus) ||
		 (is_written_wrapper(pinner) &&
		  !wrapper_keeps_to(pinner, &analysis->snapshot->topology, &settings->cpus)));
}

void lasting_fit(const struct analysis *analysis, struct start_settings *settings)
{
	const int cpus = idset_count(&settings->cpus);
	AUTO_FREE struct idset lacking = { 0 };

	settings->binders = binders_copy(&analysis->constraints->binders, analysis->arena);
	if (settings->policy == START_UNCHANGED || settings->policy == START_ALTERED)
		return;
	if (cpus && (analysis->cores > cpus + LOOSE_CORES || remedy_is_job(analysis)))
		leave_threads(settings);
	if (settings->policy == START_LOCAL)
		lacking = remedy_users(analysis);
	else
		idset_merge(&lacking, &settings->nodes);
	idset_merge(&lacking, &settings->allowed);
	idset_free(&settings->allowed);
	idset_filter(&lacking, &analysis->constraints->mems, false);
	if (idset_count(&lacking))
		widen(analysis, &lacking, settings);
	find_opponents(analysis, settings);
}

static bool is_in(const struct workload *workload, const char *pattern)
{
	return workload->busiest->cgroup && fnmatch(pattern, workload->busiest->cgroup, 0) == 0;
}

static enum keeper keeper_of_container(const struct workload *workload,
				       const struct start_settings *settings)
{
	/* An engine can set a cpuset, and no policy. */
	if (!idset_count(&settings->cpus) && !idset_count(&settings->allowed))
		return KEEPER_CONTAINER;
	if (is_in(workload, "*kubepods*"))
		return KEEPER_KUBELET;
	if (is_in(workload, "*libpod*"))
		return is_in(workload, "/user.slice/*") ? KEEPER_ROOTLESS : KEEPER_PODMAN;
	return is_in(workload, "*docker*") ? KEEPER_DOCKER : KEEPER_CONTAINER;
}

enum keeper lasting_keeper(const struct workload *workload, const struct start_settings *settings)
{
	const struct service *service = &workload->service;
	const struct binders *binders = settings->binders ?: &(const struct binders){ 0 };

	if (settings->policy == START_ALTERED)
		return KEEPER_SOURCE;
	if (service->kind == SERVICE_CONTAINER)
		return keeper_of_container(workload, settings);
	if (service->kind == SERVICE_JOB)
		return is_in(workload, "*slurm*") &&
				       !vec_find(entry, &workload->entries,
						 strncmp((*entry)->name, "mpi", 3) == 0)
			       ? KEEPER_SLURM
			       : KEEPER_MPI;
	if (service->kind == SERVICE_GUEST && is_in(workload, "/machine*"))
		return KEEPER_LIBVIRT;
	if ((settings->policy_opposes && is_written_wrapper(&binders->of[BOUND_POLICY])) ||
	    (settings->affinity_opposes && is_written_wrapper(&binders->of[BOUND_AFFINITY])))
		return KEEPER_WRAPPER;
	if (service->kind == SERVICE_UNIT && !binders->transient &&
	    (binders->drop_in || is_in(workload, "/system.slice/*")) &&
	    !is_in(workload, "*.service/*.service*") &&
	    fnmatch("*.service", service->name, FNM_PATHNAME) == 0)
		return KEEPER_UNIT;
	return KEEPER_COMMAND;
}
