#include "common/model/inventory.h"

#include "common/util/intmap.h"
#include "common/util/text.h"

#define SEARCH(vec, wanted, compare)                                                           \
	((vec)->count                                                                          \
		 ? bsearch(wanted, (vec)->items, (vec)->count, sizeof(*(vec)->items), compare) \
		 : NULL)

struct inventory *inventory_new(void)
{
	return inventory_hold(xcalloc(1, sizeof(struct inventory)));
}

struct inventory *inventory_hold(struct inventory *inventory)
{
	if (inventory)
		atomic_fetch_add(&inventory->references, 1);
	return inventory;
}

uint64_t footprint_outside(const struct footprint *footprint, const struct idset *nodes)
{
	uint64_t bytes = 0;

	for (int kind = 0; kind < MEMORY_KINDS; kind++)
		for (int node = 0; node < (int)footprint->resident[kind].by_id.count; node++)
			if (!nodes || !idset_has(nodes, node))
				bytes += node_bytes_of(&footprint->resident[kind], node);
	return bytes;
}

void footprint_copy(struct footprint *copy, const struct footprint *footprint)
{
	copy->known = footprint->known;
	copy->estimated = footprint->estimated;
	for (int kind = 0; kind < MEMORY_KINDS; kind++)
		node_bytes_merge(&copy->resident[kind], &footprint->resident[kind]);
}

void footprint_free(struct footprint *footprint)
{
	for (int kind = 0; kind < MEMORY_KINDS; kind++)
		node_bytes_free(&footprint->resident[kind]);
	for (int kind = 0; kind < PSS_KINDS; kind++)
		node_bytes_free(&footprint->pss[kind]);
	vec_each(part, &footprint->parts)
		node_bytes_free(&part->bytes);
	vec_free(&footprint->parts);
	footprint->known = footprint->estimated = false;
	footprint->pss_state = PSS_UNKNOWN;
}

void inventory_process_unshare(struct inventory_process *process, struct arena *text)
{
	const struct inventory_process lent = *process;

	*process = (struct inventory_process){ lent.pid,
					       lent.parent,
					       lent.in_scope,
					       lent.in_kernel,
					       arena_text(text, lent.name),
					       arena_text(text, lent.cgroup),
					       *process_names_copy(&lent.names, text),
					       .policy = arena_text(text, lent.policy),
					       .merged_bytes = lent.merged_bytes };
	idset_merge(&process->runs_on, &lent.runs_on);
	idset_merge(&process->cpus_allowed, &lent.cpus_allowed);
	idset_merge(&process->mems_allowed, &lent.mems_allowed);
	footprint_copy(&process->footprint, &lent.footprint);
	vec_copy(&process->threads, &lent.threads);
	vec_each(thread, &process->threads) {
		const struct idset affinity = thread->affinity;

		thread->name = arena_text(text, thread->name);
		thread->policy = arena_text(text, thread->policy);
		thread->affinity = (struct idset){ 0 };
		idset_merge(&thread->affinity, &affinity);
	}
}

static void process_free(struct inventory_process *process)
{
	idset_free(&process->runs_on);
	idset_free(&process->cpus_allowed);
	idset_free(&process->mems_allowed);
	vec_each(thread, &process->threads)
		idset_free(&thread->affinity);
	vec_free(&process->threads);
	footprint_free(&process->footprint);
}

static void inventory_free(struct inventory *inventory)
{
	vec_each(process, &inventory->processes)
		if (!process->borrowed)
			process_free(process);
	vec_free(&inventory->processes);
	vec_each(segment, &inventory->segments)
		node_bytes_free(&segment->bytes);
	vec_free(&inventory->segments);
	vec_each(device, &inventory->devices) {
		idset_free(&device->irq_nodes);
		vec_free(&device->users);
	}
	vec_free(&inventory->devices);
	arena_free(&inventory->text);
	free(inventory->notes);
	free(inventory);
}

void inventory_release(struct inventory *inventory)
{
	while (inventory && atomic_fetch_sub(&inventory->references, 1) == 1) {
		struct inventory *lender = inventory->lender;

		inventory_free(inventory);
		inventory = lender;
	}
}

void inventory_sort(struct inventory *inventory)
{
	/* A scan lists them in order. */
	if (!inventory->notes)
		vec_sort_by(&inventory->processes, pid);
	vec_each(process, &inventory->processes)
		if (!process->borrowed)
			vec_sort_by(&process->threads, tid);
	vec_sort_by(&inventory->segments, key);
}

bool inventory_has(const struct inventory *inventory, unsigned int parts, int pid)
{
	return inventory && !(parts & ~inventory->parts) &&
	       (!inventory->focus || inventory->focus == pid);
}

const struct inventory_process *inventory_find_process(const struct inventory *inventory, int pid)
{
	return inventory ? SEARCH(&inventory->processes, &pid, compare_ints) : NULL;
}

const struct inventory_thread *inventory_find_thread(const struct inventory_process *process,
						     int tid)
{
	return process ? SEARCH(&process->threads, &tid, compare_ints) : NULL;
}

const struct segment *inventory_find_segment(const struct inventory *inventory, uint64_t key)
{
	return inventory ? SEARCH(&inventory->segments, &key, compare_u64s) : NULL;
}

uint64_t segment_key(const struct mapping *mapping)
{
	const uint64_t file = hash_mix(hash_text(mapping->device, mapping->name), mapping->inode);

	return hash_mix(hash_mix(file, mapping->offset), mapping->end - mapping->start);
}

bool segment_name_is_shared(const char *name)
{
	/* A private mapping of /dev/zero keeps that name, without "(deleted)". */
	static const char *const prefixes[] = { "/dev/zero ", "/dev/zero\\040", "/SYSV",
						"/dev/shm/",  "/memfd:",	"[anon_shmem:",
						NULL };

	return text_starts_any(name, prefixes);
}

void footprint_total(const struct footprint *footprint, struct node_bytes *total)
{
	for (int kind = 0; kind < MEMORY_KINDS; kind++)
		node_bytes_merge(total, &footprint->resident[kind]);
}

bool device_uses_memory_directly(const struct device *device)
{
	return device->kind == DEVICE_GPU || device->kind == DEVICE_ACCELERATOR ||
	       device->kind == DEVICE_INFINIBAND ||
	       (device->driver && strcmp(device->driver, "vfio-pci") == 0);
}

const char *device_kind_name(enum device_kind kind)
{
	static const char *const names[DEVICE_KINDS] = { "nic",	 "infiniband", "nvme",
							 "disk", "gpu",	       "accelerator" };

	return kind < DEVICE_KINDS ? names[kind] : NULL;
}
