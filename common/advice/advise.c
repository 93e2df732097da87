#include "common/advice/advise.h"

#include "common/advice/machine_exam.h"
#include "common/advice/schedule.h"
#include "common/advice/thresholds.h"
#include "common/util/clock.h"

#include <math.h>

#define MOST_IDLE_NOTES 5
/* Of a share of memory, and of a tenfold growth. */
#define STATE_STEPS 10

static bool is_wanted(const struct snapshot *snapshot, const struct advice_scope *scope,
		      const struct workload *workload)
{
	bool wanted = !scope->wanted || (scope->root && scope->root == workload->service.root);

	/* Only hardware sees what the kernel's own threads reach. */
	if (workload->busiest->names && workload->busiest->names->service.kind == SERVICE_KERNEL &&
	    (goes_by_placement(snapshot) || snapshot->origin.abilities & CAN_TELL_TIME))
		return false;
	/* A focus on one of its processes is one on the service. */
	vec_each(process, &workload->processes)
		wanted = wanted || scope->wanted[*process];
	return wanted &&
	       (!snapshot->origin.own_pid || workload->busiest->id != snapshot->origin.own_pid);
}

static bool is_listed(const struct intmap *services, const struct workload *workload)
{
	return services && intmap_get(services, workload->key);
}

static int compare_losses(const void *left, const void *right)
{
	const struct assessment *a = left, *b = right;

	if (a->workload->finding && b->workload->finding &&
	    a->workload->finding->stage != b->workload->finding->stage)
		return COMPARE(a->workload->finding->stage, b->workload->finding->stage);
	return a->lost_ns != b->lost_ns ? COMPARE(b->lost_ns, a->lost_ns)
					: COMPARE(a->workload->key, b->workload->key);
}

static void add_run_time(struct assessment *assessment, double run_ns)
{
	if (!isnan(run_ns))
		assessment->run_ns = fmax(assessment->run_ns, 0) + run_ns;
}

struct survey advice_survey(struct workloads *workloads, const struct snapshot *snapshot,
			    const struct advice_scope *scope)
{
	AUTO_FREE size_t *positions = NULL;
	struct survey survey = { 0 };

	workloads_find(workloads, snapshot);
	positions = xcalloc(workloads->list.count, sizeof(size_t));
	vec_each(workload, &workloads->list) {
		if (!is_wanted(snapshot, scope, workload))
			continue;
		workload->move_failed = is_listed(scope->move_failed, workload);
		workload->threads_stay = is_listed(scope->threads_stay, workload);
		vec_add(&survey.list, (struct assessment){ workload, .run_ns = NAN });
		positions[workload - workloads->list.items] = survey.list.count;
		vec_each(index, &workload->processes) {
			const struct snap_task *process = &snapshot->processes.items[*index];

			add_run_time(vec_last(&survey.list), process->run_ns);
			/* On the whole machine, unlisted_ns() has these. */
			if (snapshot->census.narrow && process->reaped_ns > 0)
				add_run_time(vec_last(&survey.list), process->reaped_ns);
			assessment_add_placement(vec_last(&survey.list), process);
		}
	}
	vec_each(cell, &snapshot->cells[BY_BAND]) {
		const size_t position =
			positions[workloads->of_process[cell_owner(snapshot, cell)]];

		if (position)
			assessment_add(&survey.list.items[position - 1], snapshot, cell);
	}
	vec_each(each, &survey.list)
		assessment_judge(each, snapshot);
	vec_sort(&survey.list, compare_losses);
	return survey;
}

/* Samples can prove that a service of any size loses time, and nothing else can. */
static bool is_light(const struct assessment *each, const struct snapshot *snapshot)
{
	return (each->condition != CONDITION_REMOTE || each->basis != BASIS_SAMPLES ||
		(each->run_ns >= 0 &&
		 each->lost_ns < LEAST_LOST_CORES * snapshot->seconds * NS_PER_S)) &&
	       !(each->run_ns >= BUSY_CORES * snapshot->seconds * NS_PER_S);
}

/* The samples do not show what a device or a thread out of scope loses. */
static bool is_to_examine(const struct assessment *each, const struct snapshot *snapshot,
			  const struct advice_scope *scope)
{
	const struct workload *workload = each->workload;

	return (workload->pids.count || scope->ended_too) && !is_light(each, snapshot) &&
	       (each->condition == CONDITION_REMOTE ||
		(each->condition == CONDITION_LOCAL &&
		 (workload->device || workload->unseen.count)));
}

static void hash_set(struct intmap *facts, int kind, const struct idset *set)
{
	uint64_t hash = hash_mix(0, (uint64_t)kind);

	idset_each(id, set)
		hash = hash_mix(hash, (uint64_t)id);
	intmap_add(facts, hash);
}

/*
 * The bindings that occur among its processes, each node's rough part of its memory, and which
 * nodes could take the rest. A worker that comes or goes changes none of that. It is 0 if unknown.
 */
static uint64_t state_of(const struct workload *workload, const struct snapshot *snapshot)
{
	AUTO_FREE struct node_bytes resident = { 0 };
	AUTO_FREE struct intmap facts = { 0 };
	uint64_t state = (uint64_t)workload->service.root;
	double total;

	vec_each(entry, &workload->entries) {
		/* One that was born after the scan, or ended during it, has none. */
		if (!(*entry)->footprint.known)
			continue;
		hash_set(&facts, 0, &(*entry)->cpus_allowed);
		hash_set(&facts, 1, &(*entry)->mems_allowed);
		intmap_add(&facts,
			   hash_text(hash_text(2, (*entry)->policy ?: ""), (*entry)->cgroup ?: ""));
		footprint_total(&(*entry)->footprint, &resident);
	}
	total = (double)node_bytes_total(&resident);
	if (!total)
		return 0;
	for (size_t i = 0; i < facts.capacity; i++)
		state += facts.slots[i].value ? facts.slots[i].key : 0;
	for (int node = 0; node < (int)snapshot->topology.nodes.count; node++) {
		const double there =
			(double)node_bytes_of(&resident, snapshot->topology.nodes.items[node].id);

		state = HASH_WORDS(state, (uint64_t)lround(STATE_STEPS * there / total),
				   machine_room(snapshot, node) >= total - there);
	}
	return hash_mix(state, (uint64_t)lround(STATE_STEPS * log10(total)));
}

void advice_list_needs(struct policy_inventory *policies, const struct snapshot *snapshot,
		       const struct advice_scope *scope)
{
	struct workloads workloads;
	struct survey survey;

	if (snapshot->topology.nodes.count < 2)
		return;
	survey = advice_survey(&workloads, snapshot, scope);
	vec_each(each, &survey.list)
		if (policies->services.count < scope->most_examined &&
		    is_to_examine(each, snapshot, scope))
			vec_add(&policies->services,
				workload_policy_entry(each->workload, &policies->arena));
	machine_list_needs(policies, snapshot, survey.list.items, survey.list.count);
	vec_each(entry, &policies->services)
		entry->state = state_of(
			vec_find(each, &workloads.list, each->key == entry->service), snapshot);
	vec_free(&survey.list);
	workloads_free(&workloads);
}

static const struct snap_task *find_root(struct advice *advice, const struct workload *workload)
{
	const struct snapshot *snapshot = advice->snapshot;
	struct snap_task root = *workload->busiest;

	root.id = workload->pids.count ? workload->pids.items[0] : root.id;
	vec_each(process, &workload->processes)
		if (snapshot->processes.items[*process].id == root.id)
			return &snapshot->processes.items[*process];
	vec_each(idle, &snapshot->idle)
		if (idle->id == root.id)
			return idle;
	root.entry = inventory_find_process(snapshot->inventory, root.id);
	root.name = root.entry->name;
	return arena_copy(&advice->arena, &root, sizeof(root));
}

static void examine(struct advice *advice, const struct survey *survey,
		    const struct policy_inventory *policies, const struct advice_scope *scope)
{
	size_t left = scope->most_examined;
	VEC(struct workload *) chosen = { 0 };

	vec_each(each, &survey->list) {
		struct workload *workload = each->workload;
		const struct service_policies *entry;

		if (!left || !is_to_examine(each, advice->snapshot, scope))
			continue;
		left--;
		entry = policy_inventory_find(policies, workload->key);
		if (entry && entry->pending) {
			advice->awaits_policies = true;
			continue;
		}
		workload->constraints = entry ? entry->constraints : NULL;
		if (scope->ended_need_policies && !workload->pids.count && !workload->constraints)
			continue;
		workload->least_gain = each->least_gain;
		workload->basis = each->basis;
		workload->share = each->share;
		/* One that has ended is advised as it was, since its policies may be the cause. */
		if (workload->constraints && !workload->pids.count)
			vec_each(index, &workload->processes)
				vec_add(&workload->pids,
					advice->snapshot->processes.items[*index].id);
		vec_add(&chosen, workload);
	}
	schedule_moves(advice->snapshot, chosen.items, chosen.count, &advice->arena);
	vec_each(workload, &chosen)
		(*workload)->constraints = NULL;
	vec_free(&chosen);
}

/* The counters can tell that a service is remote long before the samples tell why. */
static void find_suspect(struct advice *advice, const struct survey *survey)
{
	double most = 0;

	vec_each(each, &survey->list) {
		const struct tally *tally = &each->tally;
		const struct estimate fills = assessment_fills(each, advice->snapshot);

		if (estimate_is_rough(tally_effective_count(tally)) &&
		    estimate_above(fills, SUSPECT_SHARE) == PROOF_YES &&
		    tally->counter[MEASURE_RMA] > most) {
			most = tally->counter[MEASURE_RMA];
			advice->suspect = each->root;
			advice->suspect_share = fills.value;
		}
	}
}

static struct unadvised explain_doubt(const struct assessment *each,
				      const struct snapshot *snapshot)
{
	const struct tally *tally = &each->tally;
	const double count = tally_effective_count(tally), unplaced = (double)tally->unplaced,
		     unseen = tally->unseen / (tally_accesses(tally) + tally->unseen);
	const bool hopeless = !estimate_is_rough(unplaced) &&
			      estimate_above(estimate_share(unseen, count + unplaced),
					     MUCH_UNPLACED) == PROOF_YES;
	const double intervals = round(estimate_samples_for(0.5, POOLED_MARGIN)) / fmax(count, 1);

	if (goes_by_placement(snapshot))
		return (struct unadvised){ each->root, REASON_NO_SAMPLES };
	return (struct unadvised){ each->root, hopeless ? REASON_UNPLACED : REASON_TOO_FEW_SAMPLES,
				   .seconds_needed = ceil(snapshot->seconds * fmax(intervals, 2)) };
}

static struct unadvised explain(const struct assessment *each, const struct snapshot *snapshot)
{
	const struct workload *workload = each->workload;
	struct unadvised unadvised = { each->root, REASON_LOCAL,
				       tally_remote_share(&each->tally).value };

	if (each->condition == CONDITION_UNKNOWN ||
	    (each->condition == CONDITION_REMOTE && workload->finding &&
	     workload->finding->undecided))
		unadvised = explain_doubt(each, snapshot);
	else if (each->condition == CONDITION_CACHED)
		unadvised.reason = REASON_CACHED;
	else if (each->condition == CONDITION_REMOTE && workload->finding &&
		 !workload_ended_unread(workload, snapshot))
		unadvised.reason = REASON_SPREAD;
	else if (each->condition == CONDITION_REMOTE)
		unadvised.reason = workload->pids.count ? REASON_NOT_EXAMINED : REASON_EXITED;
	unadvised.basis = each->basis;
	unadvised.finding = workload->finding;
	return unadvised;
}

/* With no events, nothing is seen of a process that is hidden, or that lives between two looks. */
static double unlisted_ns(const struct snapshot *snapshot)
{
	double ns = 0;

	for (size_t i = 0; i < snapshot->topology.nodes.count; i++)
		ns += snapshot->nodes[i].busy_ns;
	vec_each(process, &snapshot->processes)
		ns -= fmax(process->run_ns, 0);
	return fmax(ns, 0);
}

/* Without run times, nothing shows that they are light even together. */
static void explain_light(struct advice *advice, struct assessment *rest)
{
	const struct snapshot *snapshot = advice->snapshot;

	if (goes_by_placement(snapshot) && !snapshot->census.narrow)
		add_run_time(rest, unlisted_ns(snapshot));
	if (rest->run_ns < BUSY_REST_CORES * snapshot->seconds * NS_PER_S ||
	    (isnan(rest->run_ns) && snapshot->origin.abilities & CAN_TELL_MACHINE))
		return;
	assessment_judge(rest, snapshot);
	if (rest->condition == CONDITION_REMOTE)
		vec_add(&advice->unadvised, (struct unadvised){ NULL, REASON_REMOTE_TOGETHER });
	else if (rest->condition == CONDITION_UNKNOWN &&
		 (rest->run_ns > 0 || tally_accesses(&rest->tally) > 0))
		vec_add(&advice->unadvised, explain_doubt(rest, snapshot));
}

static void sort_out(struct advice *advice, const struct survey *survey)
{
	struct assessment rest = { .run_ns = NAN };

	vec_each(each, &survey->list) {
		advice->provisional |= each->basis != BASIS_SAMPLES &&
				       !is_light(each, advice->snapshot) &&
				       !goes_by_placement(advice->snapshot);
		if (each->workload->finding && each->workload->finding->symptom.cause) {
			vec_add(&advice->advised, *each);
		} else if (!is_light(each, advice->snapshot)) {
			vec_add(&advice->unadvised, explain(each, advice->snapshot));
		} else {
			tally_merge(&rest.tally, &each->tally);
			add_run_time(&rest, each->run_ns);
			rest.lost_ns += each->basis == BASIS_SAMPLES ? each->lost_ns : 0;
			rest.placed_ns += each->placed_ns;
			rest.near_ns += each->near_ns;
			rest.away_ns += each->away_ns;
		}
	}
	vec_sort(&advice->advised, compare_losses);
	explain_light(advice, &rest);
}

/* What is on nodes whose CPUs it may not use, if that is most of its memory; otherwise 0. */
static uint64_t bytes_away(const struct topology *topology, const struct inventory_process *entry)
{
	struct idset near = { 0 };
	uint64_t away;

	vec_each(node, &topology->nodes) {
		if (!node_has_cpus(node) || !idset_count(&entry->cpus_allowed))
			idset_add(&near, node->id);
		idset_each(cpu, &node->cpus)
			if (idset_has(&entry->cpus_allowed, cpu))
				idset_add(&near, node->id);
	}
	away = footprint_outside(&entry->footprint, &near);
	idset_free(&near);
	return (double)away > IDLE_AWAY_SHARE * (double)footprint_outside(&entry->footprint, NULL)
		       ? away
		       : 0;
}

static void note_idle(struct advice *advice, const struct advice_scope *scope)
{
	const struct snapshot *snapshot = advice->snapshot;
	const size_t most = advice->unadvised.count + MOST_IDLE_NOTES;
	const struct snap_task *process;

	for (size_t i = 0;
	     advice->unadvised.count < most && (process = snapshot_any_process(snapshot, i)); i++) {
		const bool idle = process->entry && !process->exited &&
				  (!scope->wanted || scope->wanted[i]) &&
				  task_cores(snapshot, process) < IDLE_CORES &&
				  !(process->reaped_ns > 0);
		const uint64_t away = idle ? bytes_away(&snapshot->topology, process->entry) : 0;

		if (away >= IDLE_AWAY_BYTES)
			vec_add(&advice->unadvised,
				(struct unadvised){ process, REASON_IDLE, .bytes_away = away });
	}
}

static enum verdict verdict_of(const struct advice *advice)
{
	const struct snapshot *snapshot = advice->snapshot;
	bool proven = goes_by_placement(snapshot) ? !!snapshot->inventory : snapshot->coverage > 0;

	vec_each(each, &advice->unadvised)
		proven &= each->reason < REASON_TOO_FEW_SAMPLES;
	if (advice->advised.count || advice->machine.count)
		return VERDICT_FINDINGS;
	return proven ? VERDICT_HEALTHY : VERDICT_UNKNOWN;
}

void advise(struct advice *advice, const struct snapshot *snapshot,
	    const struct policy_inventory *policies, const struct advice_scope *scope)
{
	struct survey survey;

	*advice = (struct advice){ snapshot, VERDICT_HEALTHY };
	if (snapshot->topology.nodes.count < 2) {
		machine_examine(advice, NULL, 0, NULL);
		if (advice->machine.count || advice->unadvised.count)
			advice->verdict = verdict_of(advice);
		return;
	}
	survey = advice_survey(&advice->workloads, snapshot, scope);
	vec_each(each, &survey.list)
		each->root = find_root(advice, each->workload);
	find_suspect(advice, &survey);
	examine(advice, &survey, policies, scope);
	sort_out(advice, &survey);
	machine_examine(advice, survey.list.items, survey.list.count, policies);
	note_idle(advice, scope);
	advice->verdict = verdict_of(advice);
	vec_free(&survey.list);
}

void advice_free(struct advice *advice)
{
	vec_free(&advice->advised);
	vec_free(&advice->machine);
	vec_free(&advice->unadvised);
	workloads_free(&advice->workloads);
	arena_free(&advice->arena);
	*advice = (struct advice){ 0 };
}
