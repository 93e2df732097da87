#include "common/act/candidates.h"

#include "common/act/gauges.h"
#include "common/advice/machine_wording.h"
#include "common/advice/shell.h"
#include "common/advice/thresholds.h"
#include "common/advice/wording.h"
#include "common/util/file.h"

#include <math.h>

bool process_is_confined(const struct inventory_process *entry, const struct topology *topology)
{
	vec_each(thread, &entry->threads)
		vec_each(node, &topology->nodes)
			if (node_has_cpus(node) && idset_count(&thread->affinity) &&
			    !idset_intersects(&thread->affinity, &node->cpus))
				return true;
	return false;
}

static bool has_action(const struct action *action, enum action_kind kind)
{
	while (action && action->kind != kind)
		action = action->next;
	return action;
}

static double bytes_to_move(const struct workload *service, const struct action *action)
{
	double bytes = 0;

	for (; service && action; action = action->next) {
		AUTO_FREE struct idset there = { 0 };

		if (action->kind == ACTION_MOVE_ALL_PAGES)
			idset_add(&there, action->to);
		else if (action->kind != ACTION_MIGRATE)
			continue;
		/* Its processes may share most of it, so the largest stands for them. */
		vec_each(entry, &service->entries)
			bytes = fmax(bytes,
				     (double)footprint_outside(&(*entry)->footprint, &there));
	}
	return bytes;
}

/* With these policies it leaves the CPUs and the nodes of pods to the kernel. */
static bool kubelet_places_pods(const char *root)
{
	AUTO_FREE char *cpus = file_read("%s/var/lib/kubelet/cpu_manager_state", root),
		       *memory = file_read("%s/var/lib/kubelet/memory_manager_state", root);

	return !cpus || !strstr(cpus, "\"policyName\":\"none\"") ||
	       (memory && !strstr(memory, "\"policyName\":\"None\""));
}

static const char *find_rival(const struct candidate *candidate, const struct inventory *inventory,
			      const char *root)
{
	if (inventory && vec_find(each, &inventory->processes, strcmp(each->name, "numad") == 0))
		return "numad is running, and places the same tasks";
	if (candidate->service &&
	    vec_find(entry, &candidate->service->entries, (*entry)->names.pod) &&
	    kubelet_places_pods(root))
		return "it is in a pod, which the kubelet places";
	return NULL;
}

/* The advice has already spared the threads that someone else has pinned. */
static bool is_deliberate(const struct candidate *candidate)
{
	for (const struct action *action = candidate->actions; action; action = action->next)
		if (action->kind == ACTION_SET_CPUSET_NODES ||
		    (action->kind == ACTION_MIGRATE && action->mode == MIGRATE_FORCE))
			return true;
	return candidate->cause == CAUSE_POLICY;
}

static const char *find_objection(const struct candidate *candidate, const struct advice *advice,
				  const struct remit *remit)
{
	const struct proposal *proposal = &candidate->proposal;
	const bool unattended = remit->pilot->stays_on;

	if (unattended && is_deliberate(candidate))
		return "it was bound on purpose";
	if (!candidate->actions || candidate->actions->kind == ACTION_SHOW)
		return "there is no step for it now";
	if (!candidate->service && (unattended || !remit->whole_machine))
		return "only --apply --cgroup / changes the machine's settings";
	if (proposal->goal < GAUGE_WAITING && !(proposal->gain >= LEAST_GAIN))
		return "its step would not lower the remote share, so nothing could show that it "
		       "helps";
	return unattended ? find_rival(candidate, advice->snapshot->inventory, remit->root) : NULL;
}

/* Frees the text. */
static const char *keep(struct candidates *candidates, char *text)
{
	const char *kept = arena_text(&candidates->text, text);

	free(text);
	return kept;
}

static void add_service(struct candidates *candidates, const struct advice *advice,
			const struct assessment *advised)
{
	static const enum gauge goals[] = { [BASIS_SAMPLES] = GAUGE_SAMPLES,
					    [BASIS_COUNTERS] = GAUGE_FILLS,
					    [BASIS_PLACEMENT] = GAUGE_PLACEMENT };
	const struct workload *workload = advised->workload;
	const struct finding *finding = workload->finding;

	vec_add(&candidates->list,
		(struct candidate){ { party_of(workload), goals[advised->basis],
				      advised->share.value - finding->predicted },
				    workload,
				    finding->symptom.cause,
				    finding->actions,
				    finding->floor.value,
				    keep(candidates, shell_lasting(workload, &finding->lasting)),
				    keep(candidates, wording_of_finding(advice, advised)) });
}

static void add_machine(struct candidates *candidates, const struct machine_finding *finding)
{
	const struct workload *workload = finding->service ? finding->service->workload : NULL;
	struct proposal proposal = {
		{ hash_mix(MACHINE_KEY, finding->cause), .name = "the machine" }, GAUGE_RECLAIM
	};

	if (workload)
		proposal.party = party_of(workload);
	if (finding->cause == CAUSE_QUEUEING || finding->cause == CAUSE_BALANCING)
		proposal.goal =
			finding->cause == CAUSE_QUEUEING ? GAUGE_WAITING : GAUGE_HINT_FAULTS;
	vec_add(&candidates->list,
		(struct candidate){
			proposal, workload, finding->cause, finding->actions, NAN,
			keep(candidates, workload ? shell_lasting(workload, &finding->lasting)
						  : shell_command(finding->keep, NULL)),
			keep(candidates, machine_wording_of_finding(finding)) });
}

void candidates_find(struct candidates *candidates, struct reading *reading,
		     const struct advice *advice, const struct remit *remit)
{
	*candidates = (struct candidates){ 0 };
	vec_each(advised, &advice->advised)
		add_service(candidates, advice, advised);
	vec_each(finding, &advice->machine)
		add_machine(candidates, finding);
	vec_each(each, &candidates->list) {
		each->proposal.bytes = bytes_to_move(each->service, each->actions);
		each->proposal.pins = has_action(each->actions, ACTION_PIN_PROCESSES) ||
				      has_action(each->actions, ACTION_PIN_THREADS);
		each->proposal.origin = (size_t)(each - candidates->list.items);
		each->objection = find_objection(each, advice, remit);
		if (!each->objection)
			vec_add(&reading->proposals, each->proposal);
	}
}

void candidates_free(struct candidates *candidates)
{
	vec_free(&candidates->list);
	arena_free(&candidates->text);
}
