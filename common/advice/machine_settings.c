/* The kernel's features that can cost more than they give: NUMA balancing, and KSM. */
#include "common/advice/machine_exam.h"

#include "common/util/clock.h"

#include <math.h>

#define KSM "/sys/kernel/mm/ksm/"
#define KSM_UNMERGE 2
/* The other modes also promote pages from slower tiers. */
#define PLAIN_BALANCING 1

/* Each thread that runs, or each of all if none does, is kept to one node. */
static bool is_placed_by_hand(const struct topology *topology,
			      const struct inventory_process *entry)
{
	const bool any_running = vec_find(thread, &entry->threads, thread->running);

	return entry->threads.count &&
	       !vec_find(thread, &entry->threads,
			 (thread->running || !any_running) &&
				 machine_node_of_cpus(topology, &thread->affinity) == NO_NODE);
}

/* The CPUs that such processes keep busy, if they are nearly all of the machine's work; else 0. */
static double cores_placed_by_hand(const struct snapshot *snapshot)
{
	double placed = 0, busy = 0;

	for (size_t i = 0; i < snapshot->topology.nodes.count; i++)
		busy += snapshot->nodes[i].busy_ns / (snapshot->seconds * NS_PER_S);
	vec_each(process, &snapshot->processes) {
		if (process->id == snapshot->origin.own_pid)
			busy -= task_cores(snapshot, process);
		else if (process->entry && is_placed_by_hand(&snapshot->topology, process->entry))
			placed += task_cores(snapshot, process);
	}
	return placed >= BUSY_REST_CORES &&
			       busy - placed <= fmax(BUSY_REST_CORES, (1 - ONE_NODE) * busy)
		       ? placed
		       : 0;
}

/* The kernel leaves alone what has a memory policy. */
static bool has_much_to_scan(const struct snapshot *snapshot)
{
	return vec_find(process, &snapshot->processes,
			process->entry && task_cores(snapshot, process) >= BUSY_CORES &&
				strcmp(process->entry->policy ?: "default", "default") == 0 &&
				footprint_outside(&process->entry->footprint, NULL) >=
					SCANNED_BYTES);
}

/* Where the scheduler places the threads, local hint faults show that balancing has worked. */
void machine_examine_balancing(struct machine_exam *exam)
{
	const struct snapshot *snapshot = exam->snapshot;
	const struct vm_counts *recent = machine_counts(snapshot, NO_NODE);
	const double faults = recent->counts[VM_HINT_FAULTS];
	struct machine_finding finding = { CAUSE_BALANCING,
					   faults * HINT_FAULT_SECONDS / recent->seconds,
					   .hint_rate = faults / recent->seconds,
					   .local_share =
						   recent->counts[VM_LOCAL_HINT_FAULTS] / faults };
	double cores;

	exam->unread |= snapshot->census.balancing == BALANCING_ON &&
			isnan(snapshot->machine.balancing_mode);
	if (!snapshot->machine.intervals || snapshot->machine.balancing_mode != PLAIN_BALANCING)
		return;
	cores = cores_placed_by_hand(snapshot);
	if (!(cores > 0) || finding.local_share < NEEDLESS_LOCAL_SHARE)
		return;
	if (!machine_rate_exceeds(exam, faults * HINT_FAULT_SECONDS, recent->seconds,
				  LEAST_LOSS * fmax(cores, 1))) {
		/* The watch may have fallen between two scans. */
		exam->too_brief |=
			ceil(recent->seconds) < VM_WINDOW_SECONDS && has_much_to_scan(snapshot);
		return;
	}
	machine_turn_off(exam, &finding, "/proc/sys/kernel/numa_balancing", PLAIN_BALANCING);
	machine_conclude(exam, finding);
}

static const struct action *write_first(struct arena *arena, const char *path, int value,
					const struct action *next)
{
	return action_keep(arena, (struct action){ ACTION_WRITE_SETTING, .setting = path,
						   .value = value, .next = next });
}

static bool has_merged_pages(const struct inventory_process *entry)
{
	return entry->merged_bytes > CACHED_BYTES;
}

/* Whether each process with merged pages runs on one node, which can take all of its memory. */
static bool all_can_go_home(const struct snapshot *snapshot)
{
	AUTO_FREE double *needed = xcalloc(snapshot->topology.nodes.count, sizeof(double));
	size_t count = 0;

	vec_each(entry, &snapshot->inventory->processes) {
		const int id = idset_next(&entry->runs_on, 0),
			  node = topology_find(&snapshot->topology, id);
		AUTO_FREE struct idset nodes = { 0 };

		if (!has_merged_pages(entry))
			continue;
		if (idset_count(&entry->runs_on) != 1 || node == NO_NODE ||
		    !idset_has(&entry->mems_allowed, id) || ++count > MOST_THREADS_NAMED ||
		    (policy_parse(entry->policy ?: "", &nodes) &&
		     !idset_equal(&nodes, &entry->runs_on)))
			return false;
		needed[node] += (double)(entry->merged_bytes +
					 footprint_outside(&entry->footprint, &entry->runs_on));
		if (needed[node] > machine_room(snapshot, node))
			return false;
	}
	return true;
}

/*
 * The setting changes only while nothing is merged. The kernel then makes every copy on the node of
 * the shell that asks, so each process's pages have to be brought home.
 */
static const struct action *merge_again(const struct machine_exam *exam, bool across_nodes)
{
	const struct snapshot *snapshot = exam->snapshot;
	struct arena *arena = &exam->advice->arena;
	const struct action *next =
		write_first(arena, KSM "run", snapshot->machine.ksm_run > 0, NULL);

	vec_each(entry, &snapshot->inventory->processes) {
		struct action move = { ACTION_MOVE_ALL_PAGES, &entry->pid, 1,
				       .to = idset_next(&entry->runs_on, 0), .next = next };

		if (!has_merged_pages(entry))
			continue;
		vec_each(node, &snapshot->topology.nodes)
			if (node->id != move.to && node_has_memory(node))
				idset_add(&move.nodes, node->id);
		next = action_keep(arena, move);
	}
	return write_first(arena, KSM "run", KSM_UNMERGE,
			   write_first(arena, KSM "merge_across_nodes", across_nodes, next));
}

/* Adds the nodes on which they run. Returns whether they account for what is merged. */
static bool find_mergers(const struct snapshot *snapshot, struct idset *nodes)
{
	double bytes = 0;

	if (!snapshot->inventory)
		return false;
	vec_each(entry, &snapshot->inventory->processes) {
		bytes += has_merged_pages(entry) * (double)entry->merged_bytes;
		if (has_merged_pages(entry))
			idset_merge(nodes, &entry->runs_on);
	}
	return bytes >= ONE_NODE * snapshot->machine.ksm_across;
}

void machine_examine_ksm(struct machine_exam *exam)
{
	const struct snapshot *snapshot = exam->snapshot;
	struct machine_finding finding = { CAUSE_KSM, NAN, .bytes = snapshot->machine.ksm_across };
	double memory = 0;
	int with_cpus = 0;
	bool all_known;

	vec_each(node, &snapshot->topology.nodes) {
		memory += (double)node->memory.total;
		with_cpus += node_has_cpus(node);
	}
	exam->unread |= isnan(finding.bytes);
	if (with_cpus < 2 || !(finding.bytes > MERGED_SHARE * memory))
		return;
	all_known = find_mergers(snapshot, &finding.nodes);
	if (all_known && idset_count(&finding.nodes) == 1) {
		idset_free(&finding.nodes);
		return;
	}
	if (!all_known)
		idset_free(&finding.nodes);
	finding.keep = action_keep(
		&exam->advice->arena,
		(struct action){ ACTION_KEEP_SETTING, .setting = KSM "merge_across_nodes" });
	if (all_known && all_can_go_home(snapshot)) {
		finding.actions = merge_again(exam, false);
		finding.commands.undo = merge_again(exam, true);
	}
	machine_conclude(exam, finding);
}
