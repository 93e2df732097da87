#include "common/advice/undo.h"

#include "common/advice/thresholds.h"

struct undoing {
	const struct workload *workload;
	const struct action *first;
	struct arena *arena;
};

static void prepend(struct undoing *undoing, struct action action)
{
	action.next = undoing->first;
	undoing->first = action_keep(undoing->arena, action);
}

static void pin(struct undoing *undoing, enum action_kind kind, const int *tasks, size_t count,
		const struct idset *cpus)
{
	struct action action = { kind, tasks, count };

	if (!count || !idset_count(cpus))
		return;
	idset_merge(&action.cpus, cpus);
	prepend(undoing, action);
}

/* Each process as its first thread had it, and after that the threads that differed. */
static void unpin_processes(struct undoing *undoing)
{
	const struct workload *workload = undoing->workload;
	const struct idset *usual = &workload->constraints->cpuset.affinity;

	vec_each(each, &workload->entries) {
		const struct inventory_process *entry = *each;
		const struct idset *own =
			entry->threads.count ? &entry->threads.items[0].affinity : usual;

		vec_each(thread, &entry->threads)
			if (!idset_equal(&thread->affinity, own))
				pin(undoing, ACTION_PIN_THREADS, &thread->tid, 1,
				    &thread->affinity);
		if (!idset_equal(own, usual))
			pin(undoing, ACTION_PIN_PROCESSES, &entry->pid, 1, own);
	}
	pin(undoing, ACTION_PIN_PROCESSES, workload->pids.items, workload->pids.count, usual);
}

static void unpin_thread(struct undoing *undoing, const int *tid)
{
	const struct cpuset *cpuset = &undoing->workload->constraints->cpuset;

	vec_each(entry, &undoing->workload->entries) {
		const struct inventory_thread *thread = inventory_find_thread(*entry, *tid);

		if (thread) {
			pin(undoing, ACTION_PIN_THREADS, tid, 1, &thread->affinity);
			return;
		}
	}
	pin(undoing, ACTION_PIN_THREADS, tid, !cpuset->pinned_apart, &cpuset->affinity);
}

static void move_back(struct undoing *undoing, const struct action *action)
{
	const struct workload *workload = undoing->workload;
	const struct inventory_process *const *alone =
		action->task_count < workload->pids.count
			? vec_find(entry, &workload->entries, (*entry)->pid == *action->tasks)
			: NULL;
	struct node_bytes resident = { 0 };
	struct action back = { ACTION_MOVE_ALL_PAGES, action->tasks, action->task_count,
			       .to = NO_NODE };

	if (alone)
		footprint_total(&(*alone)->footprint, &resident);
	else
		node_bytes_merge(&resident, &workload->constraints->resident);
	idset_each(node, &workload->constraints->mems)
		if ((double)node_bytes_of(&resident, node) >
		    UNDO_SHARE * (double)node_bytes_total(&resident))
			back.to = node;
	node_bytes_free(&resident);
	if (back.to == NO_NODE)
		return;
	if (action->kind == ACTION_MOVE_ALL_PAGES && action->to != back.to)
		idset_add(&back.nodes, action->to);
	idset_each(node, &action->nodes)
		if (action->kind == ACTION_MIGRATE && node != back.to)
			idset_add(&back.nodes, node);
	if (idset_count(&back.nodes))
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

const struct action *undo_actions(const struct workload *workload, const struct action *actions,
				  struct arena *arena)
{
	struct undoing undoing = { workload, .arena = arena };

	for (const struct action *action = actions; action; action = action->next) {
		switch (action->kind) {
		case ACTION_PIN_PROCESSES:
			unpin_processes(&undoing);
			break;
		case ACTION_PIN_THREADS:
			unpin_thread(&undoing, action->tasks);
			break;
		case ACTION_SET_CPUSET_NODES:
			narrow(&undoing, action);
			break;
		case ACTION_MOVE_ALL_PAGES:
		case ACTION_MIGRATE:
			move_back(&undoing, action);
			break;
		case ACTION_SHOW:
		case ACTION_WRITE_SETTING:
		case ACTION_KEEP_SETTING:
			break;
		}
	}
	return undoing.first;
}
