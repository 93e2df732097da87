#include "common/advice/workload.h"

#include "common/advice/thresholds.h"
#include "common/util/clock.h"

#include <math.h>

double task_cores(const struct snapshot *snapshot, const struct snap_task *task)
{
	return fmax(task->run_ns / (snapshot->seconds * NS_PER_S), 0);
}

double process_share_away(const struct inventory_process *entry)
{
	const struct node_bytes *mapped = &entry->footprint.resident[MEMORY_FILE];
	const uint64_t away = footprint_outside(&entry->footprint, &entry->runs_on);
	uint64_t files = node_bytes_total(mapped);

	idset_each(node, &entry->runs_on)
		files -= node_bytes_of(mapped, node);
	return away > CACHED_BYTES + MIN(files, CODE_BYTES)
		       ? (double)away / (double)footprint_outside(&entry->footprint, NULL)
		       : 0;
}

struct service workload_service_of(const struct snap_task *process)
{
	const struct service *service = process->names ? &process->names->service : NULL;

	return service && service->kind && service->kind != SERVICE_KERNEL
		       ? *service
		       : service_of_lone_process(process->id, process->name);
}

uint64_t workload_key_of(const struct snap_task *process)
{
	return workload_service_of(process).key;
}

static void add_pid(struct workload *workload, int pid)
{
	vec_add(&workload->pids, pid);
	if (pid != workload->service.root)
		return;
	*vec_last(&workload->pids) = workload->pids.items[0];
	workload->pids.items[0] = pid;
}

static void add_process(struct workload *workload, const struct snapshot *snapshot, size_t index)
{
	const struct snap_task *process = &snapshot->processes.items[index],
			       *busiest = workload->busiest;

	vec_add(&workload->processes, index);
	workload->cores += task_cores(snapshot, process);
	if (!process->exited)
		add_pid(workload, process->id);
	if (!busiest || (busiest->exited == process->exited ? process->run_ns > busiest->run_ns
							    : busiest->exited))
		workload->busiest = process;
}

static void add_entry(struct workload *workload, const struct inventory_process *entry,
		      const struct snapshot *snapshot, const struct snap_task *process)
{
	if (process && process->exited)
		return;
	vec_add(&workload->entries, entry);
	if (process)
		return;
	add_pid(workload, entry->pid);
	vec_each(thread, &entry->threads) {
		const int node = topology_find(&snapshot->topology, thread->node);

		if (!entry->in_scope && thread->running && node != NO_NODE)
			vec_add(&workload->unseen, node);
	}
}

/* CUDA opens every GPU, whichever it uses. */
static void add_devices(const struct inventory *inventory, const struct intmap *by_pid)
{
	vec_each(device, &inventory->devices) {
		vec_each(pid, &device->users) {
			struct workload *user = intmap_get(by_pid, (uint64_t)*pid);

			if (!user || device->node == NO_NODE ||
			    !device_uses_memory_directly(device))
				continue;
			user->device_unknown |= user->device && user->device->node != device->node;
			user->device = user->device_unknown ? NULL : device;
		}
	}
}

static void add_inventory(struct workloads *workloads, const struct snapshot *snapshot,
			  const struct intmap *positions)
{
	struct intmap ran = { 0 }, by_pid = { 0 };

	vec_each(process, &snapshot->processes)
		intmap_put(&ran, (uint64_t)process->id, process);
	vec_each(entry, &snapshot->inventory->processes) {
		const struct snap_task *process = intmap_get(&ran, (uint64_t)entry->pid);
		const size_t at =
			process ? workloads->of_process[process - snapshot->processes.items]
				: intmap_get_index(positions, entry->names.service.key);

		if (at == SIZE_MAX)
			continue;
		add_entry(&workloads->list.items[at], entry, snapshot, process);
		intmap_put(&by_pid, (uint64_t)entry->pid, &workloads->list.items[at]);
	}
	add_devices(snapshot->inventory, &by_pid);
	intmap_clear(&ran, NULL);
	intmap_clear(&by_pid, NULL);
}

void workloads_find(struct workloads *workloads, const struct snapshot *snapshot)
{
	struct intmap positions = { 0 };

	*workloads = (struct workloads){ .of_process = xcalloc(snapshot->processes.count,
							       sizeof(size_t)) };
	for (size_t i = 0; i < snapshot->processes.count; i++) {
		const struct service service = workload_service_of(&snapshot->processes.items[i]);

		if (intmap_get_index(&positions, service.key) == SIZE_MAX) {
			intmap_put_index(&positions, service.key, workloads->list.count);
			vec_add(&workloads->list, (struct workload){ service.key, service });
		}
		workloads->of_process[i] = intmap_get_index(&positions, service.key);
		add_process(&workloads->list.items[workloads->of_process[i]], snapshot, i);
	}
	if (snapshot->inventory)
		add_inventory(workloads, snapshot, &positions);
	intmap_clear(&positions, NULL);
}

void workloads_free(struct workloads *workloads)
{
	vec_each(workload, &workloads->list) {
		vec_free(&workload->processes);
		vec_free(&workload->pids);
		vec_free(&workload->entries);
		vec_free(&workload->unseen);
	}
	vec_free(&workloads->list);
	free(workloads->of_process);
}

struct service_policies workload_policy_entry(const struct workload *workload, struct arena *arena)
{
	const int *busiest = &workload->busiest->id,
		  *listed = workload->pids.count ? workload->pids.items : busiest;
	const size_t count = MAX(workload->pids.count, 1);
	int *pids = arena_copy(arena, listed, count * sizeof(int));

	for (size_t i = 1; i < count; i++) {
		if (pids[i] == *busiest) {
			pids[i] = pids[0];
			pids[0] = *busiest;
		}
	}
	return (struct service_policies){ workload->key, listed[0], pids, count,
					  !workload->pids.count };
}
