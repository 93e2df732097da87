#include "common/inventory/threads.h"

#include "common/sys/affinity.h"
#include "common/sys/numa_maps.h"
#include "common/sys/procfs.h"
#include "common/sys/status.h"

#include <fnmatch.h>

/* A thread is busy if it has run at least this share of what the busiest has. */
#define BUSY_SHARE 0.1

struct thread_activities {
	/* Beside the process's threads: since the last inventory, or else since each began. */
	VEC(uint64_t) ticks;
	uint64_t most_ticks;
	bool any_running, has_baseline;
};

/* The system call is far cheaper than the file, but knows only this machine's threads. */
static void read_affinity(const struct scan *scan, int tid, struct idset *cpus)
{
	struct task_status status;

	if (!*scan->root) {
		affinity_get(tid, cpus);
	} else if (status_read(&status, scan->root, tid)) {
		idset_merge(cpus, &status.cpus_allowed);
		status_free(&status);
	}
}

/* A sleeping thread that has been pinned to another node still has its last CPU on the old one. */
static int find_node(const struct topology *topology, int last_cpu, const struct idset *affinity)
{
	const int last = topology_find_cpu(topology, last_cpu);
	int allowed = NO_NODE;

	if (last == NO_NODE || idset_has(affinity, last_cpu))
		return last;
	idset_each(cpu, affinity) {
		if (allowed != NO_NODE && topology_find_cpu(topology, cpu) != allowed)
			return last;
		allowed = topology_find_cpu(topology, cpu);
	}
	return allowed == NO_NODE ? last : allowed;
}

static void add_thread(struct scan *scan, struct inventory_process *process, int tid,
		       struct thread_activities *activities)
{
	const struct inventory_thread *before =
		inventory_find_thread(inventory_find_process(scan->previous, process->pid), tid);
	struct task_stat stat = *scan_stat(scan, process);
	struct inventory_thread thread = { .tid = tid, .name = process->name };
	uint64_t ticks;
	const struct topology *topology = &scan->topology;
	int node;

	if ((tid != process->pid && !task_stat_read(&stat, scan->root, process->pid, tid)) ||
	    stat.state == 'Z')
		return;
	read_affinity(scan, tid, &thread.affinity);
	node = find_node(topology, stat.cpu, &thread.affinity);
	thread.node = node == NO_NODE ? NO_NODE : topology->nodes.items[node].id;
	thread.ticks = stat.ticks;
	thread.running = stat.state == 'R';
	if (tid != process->pid)
		thread.name = arena_text(&scan->inventory->text, stat.name);
	/* With debug-threads=on, as under libvirt, QEMU names them "CPU 0/KVM" and so on. */
	thread.is_vcpu = stat.ran_guest || (process_is_qemu(process->name) &&
					    fnmatch("CPU [0-9]*/*", stat.name, 0) == 0);
	idset_merge(&process->cpus_allowed, &thread.affinity);
	vec_add(&process->threads, thread);

	ticks = stat.ticks - (before ? MIN(before->ticks, stat.ticks) : 0);
	vec_add(&activities->ticks, ticks);
	activities->most_ticks = MAX(activities->most_ticks, ticks);
	activities->any_running |= thread.running;
	activities->has_baseline |= before != NULL;
}

/* What a thread ran in all its life counts only for want of anything better. */
static bool is_busy(const struct thread_activities *all, bool running, uint64_t ticks)
{
	if (all->any_running && (!all->has_baseline || !all->most_ticks))
		return running;
	return running || (double)ticks >= BUSY_SHARE * (double)all->most_ticks;
}

void threads_read(struct scan *scan, struct inventory_process *process)
{
	struct thread_activities activities = { 0 };
	AUTO_FREE struct numbers tids = { 0 };

	if (scan_stat(scan, process)->threads > 1)
		procfs_list_threads(&tids, scan->root, process->pid);
	else
		vec_add(&tids.list, process->pid);
	vec_each(tid, &tids.list)
		if (scan_may_read(scan, 0))
			add_thread(scan, process, (int)*tid, &activities);
	for (size_t i = 0; i < activities.ticks.count; i++)
		if (process->threads.items[i].node != NO_NODE &&
		    is_busy(&activities, process->threads.items[i].running,
			    activities.ticks.items[i]))
			idset_add(&process->runs_on, process->threads.items[i].node);
	vec_free(&activities.ticks);
}

void threads_read_policies(struct scan *scan, struct inventory_process *process)
{
	const struct inventory_thread *first = inventory_find_thread(process, process->pid);

	first = first ? first : process->threads.items;
	vec_each(thread, &process->threads) {
		AUTO_FREE char *policy = NULL;

		if (thread == first && process->policy)
			thread->policy = process->policy;
		else if (scan_may_read(scan, process->pid))
			policy = numa_maps_read_policy(scan->root, process->pid, thread->tid);
		if (policy)
			thread->policy = arena_text(&scan->inventory->text, policy);
		if (thread == first)
			process->policy = thread->policy;
	}
}
