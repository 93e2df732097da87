#include "common/advice/undo.h"

#include "common/advice/thresholds.h"

struct undoing {
	const struct workload *workload;
	const struct topology *topology;
	struct arena *arena;
	const struct action *first;
	bool inexact; /* Plain commands would not restore the start. */
};

static void prepend(struct undoing *undoing, struct action action)
{
	action.next = undoing->first;
	undoing->first = action_keep(undoing->arena, action);
}

/* Whether it has these CPUs only because its cpuset has no others. */
static bool is_inherited(const struct constraints *constraints, const struct idset *cpus)
{
	return constraints->binders.of[BOUND_CPUS].kind &&
	       idset_equal(cpus, &constraints->cpuset.cpus);
}

/* The kernel remembers the mask that was asked for, and keeps to it when the cpuset grows. */
static void pin(struct undoing *undoing, enum action_kind kind, const int *task,
		const struct idset *cpus)
{
	struct action action = { kind, task, 1 };

	undoing->inexact |= !idset_count(cpus);
	idset_merge(&action.cpus, cpus);
	if (is_inherited(undoing->workload->constraints, cpus))
		vec_each(node, &undoing->topology->nodes)
			idset_merge(&action.cpus, &node->cpus);
	prepend(undoing, action);
}

/* A service of several processes forks more. They inherit the mask, and no command can name them.
 */
static void unpin_process(struct undoing *undoing)
{
	const struct workload *workload = undoing->workload;
	const struct cpuset *cpuset = &workload->constraints->cpuset;
	const struct inventory_process *entry =
		workload->entries.count ? workload->entries.items[0] : NULL;
	const bool has_threads = entry && entry->threads.count;
	const struct idset *usual =
		has_threads ? &entry->threads.items[0].affinity : &cpuset->affinity;

	undoing->inexact |= workload->pids.count != 1 || (cpuset->pinned_apart && !has_threads);
	if (undoing->inexact)
		return;
	if (has_threads)
		vec_each(thread, &entry->threads)
			if (!idset_equal(&thread->affinity, usual))
				pin(undoing, ACTION_PIN_THREADS, &thread->tid, &thread->affinity);
	pin(undoing, ACTION_PIN_PROCESSES, workload->pids.items, usual);
}

static void unpin_thread(struct undoing *undoing, const int *tid)
{
	const struct cpuset *cpuset = &undoing->workload->constraints->cpuset;

	vec_each(entry, &undoing->workload->entries) {
		const struct inventory_thread *thread = inventory_find_thread(*entry, *tid);

		if (thread) {
			pin(undoing, ACTION_PIN_THREADS, tid, &thread->affinity);
			return;
		}
	}
	undoing->inexact |= cpuset->pinned_apart;
	pin(undoing, ACTION_PIN_THREADS, tid, &cpuset->affinity);
}

/* The node that has all of it but for what does not matter; or NO_NODE. */
static int only_node(const struct node_bytes *resident, const struct idset *allowed)
{
	const double total = (double)node_bytes_total(resident),
		     harmless = MAX(STRAY_SHARE * total,
				    MIN((double)LIBRARIES_BYTES, LIBRARIES_SHARE * total));

	idset_each(node, allowed)
		if (total - (double)node_bytes_of(resident, node) < harmless)
			return node;
	return NO_NODE;
}

/* Nothing remembers where each page was, so they can only all go to one node. */
static void move_back(struct undoing *undoing, const struct action *action)
{
	const struct workload *workload = undoing->workload;
	const struct inventory_process *const *alone =
		action->task_count < workload->pids.count
			? vec_find(entry, &workload->entries, (*entry)->pid == *action->tasks)
			: NULL;
	struct node_bytes resident = { 0 };
	struct action back = { ACTION_MOVE_ALL_PAGES, action->tasks, action->task_count };

	if (alone)
		footprint_total(&(*alone)->footprint, &resident);
	else
		node_bytes_merge(&resident, &workload->constraints->resident);
	back.to = only_node(&resident, &workload->constraints->mems);
	node_bytes_free(&resident);
	undoing->inexact |= back.to == NO_NODE;
	if (back.to == NO_NODE || back.to == action->to)
		return;
	idset_add(&back.nodes, action->to);
	prepend(undoing, back);
}

static void narrow(struct undoing *undoing, const struct action *widening)
{
	struct action action = *widening;

	action.nodes = action.cpus = (struct idset){ 0 };
	vec_each(limit, &undoing->workload->constraints->cpuset.limits)
		if (strcmp(limit->folder, action.folder) == 0)
			idset_merge(&action.nodes, &limit->mems);
	prepend(undoing, action);
}

static struct action for_service(const struct workload *workload, enum action_kind kind)
{
	return (struct action){ kind, workload->pids.items, workload->pids.count };
}

struct commands undo_plan(const struct workload *workload, const struct action *actions,
			  const struct topology *topology, struct arena *arena)
{
	struct undoing undoing = { workload, topology, arena };

	for (const struct action *action = actions; action; action = action->next) {
		if (action->kind == ACTION_PIN_PROCESSES)
			unpin_process(&undoing);
		else if (action->kind == ACTION_PIN_THREADS)
			unpin_thread(&undoing, action->tasks);
		else if (action->kind == ACTION_SET_CPUSET_NODES)
			narrow(&undoing, action);
		else if (action->kind == ACTION_MOVE_ALL_PAGES)
			move_back(&undoing, action);
		else if (action->kind == ACTION_MIGRATE)
			prepend(&undoing, for_service(workload, ACTION_UNDO));
	}
	if (!undoing.inexact)
		return (struct commands){ .undo = undoing.first };
	return (struct commands){ action_keep(arena, for_service(workload, ACTION_APPLY)),
				  action_keep(arena, for_service(workload, ACTION_UNDO)) };
}
