#include "common/inventory/services.h"

#include "common/inventory/carry.h"
#include "common/inventory/containers.h"
#include "common/model/cgroup_path.h"
#include "common/sys/procfs.h"

/* Parents are read one after another, so with reused pids they can form a loop. */
#define MOST_ANCESTORS 32

/* A union-find over the positions of the inventory's processes. A set's root is its oldest. */
struct process_sets {
	struct scan *scan;
	size_t *links;
	struct intmap first_with_key; /* A position, for each thing that processes can share. */
};

static size_t root_of(const struct process_sets *sets, size_t at)
{
	while (sets->links[at] != at) {
		sets->links[at] = sets->links[sets->links[at]];
		at = sets->links[at];
	}
	return at;
}

static void join(struct process_sets *sets, size_t one, size_t other)
{
	const struct process_notes *notes = sets->scan->inventory->notes->processes;
	const struct inventory_process *processes = sets->scan->inventory->processes.items;
	const size_t a = root_of(sets, one), b = root_of(sets, other);
	bool a_is_older = notes[a].stat.started < notes[b].stat.started;

	/* Start times are coarse, and pids wrap around. */
	if (notes[a].stat.started == notes[b].stat.started)
		a_is_older = processes[b].parent == processes[a].pid ||
			     (a < b && processes[a].parent != processes[b].pid);
	if (a_is_older)
		sets->links[b] = a;
	else
		sets->links[a] = b;
}

static void join_by_key(struct process_sets *sets, size_t at, uint64_t key)
{
	const size_t first = intmap_get_index(&sets->first_with_key, key);

	if (first == SIZE_MAX)
		intmap_put_index(&sets->first_with_key, key, at);
	else
		join(sets, first, at);
}

/*
 * The rings of io_uring and perf all have one inode, and so have the users of a device. The journal
 * of --objects does not make a command one service with numatop.
 */
static bool is_shared_memory(const struct region *region)
{
	const char *name = region->mapping.name;
	const bool is_device = strncmp(name, "/dev/", 5) == 0 && !segment_name_is_shared(name) &&
			       !strstr(name, "huge");

	return region->mapping.shared && region->writable && !is_device &&
	       !strstr(name, "anon_inode:") && !strstr(name, "memfd:numatop-journal");
}

static void read_shared_files(struct scan *scan, const struct inventory_process *process)
{
	struct process_notes *notes = process_notes(scan->inventory, process);
	AUTO(maps_free) struct maps maps = { 0 };
	AUTO_FREE VEC(uint64_t) files = { 0 };

	maps_load(&maps, scan->root, process->pid);
	vec_each(region, &maps.regions)
		if (is_shared_memory(region))
			vec_add(&files,
				hash_mix(hash_text(region->mapping.device, region->mapping.name),
					 region->mapping.inode));
	notes->shared_count = files.count;
	notes->shared_files =
		arena_copy(&scan->inventory->text, files.items, files.count * sizeof(*files.items));
}

/* A key with its own pid joins it to its children, and one with its parent's to its siblings. */
static void join_by_shared_memory(struct process_sets *sets, size_t at)
{
	struct scan *scan = sets->scan;
	struct inventory_process *process = &scan->inventory->processes.items[at];
	struct process_notes *notes = process_notes(scan->inventory, process);

	if (!notes->has_shared_files) {
		if (!scan_may_read(scan, process->pid))
			return;
		if (process->borrowed)
			carry_make_own(scan, process);
		if (!carry_shared_files(scan, process))
			read_shared_files(scan, process);
		notes->has_shared_files = true;
	}
	for (size_t i = 0; i < notes->shared_count; i++) {
		join_by_key(sets, at, hash_mix(notes->shared_files[i], (uint64_t)process->pid));
		join_by_key(sets, at, hash_mix(notes->shared_files[i], (uint64_t)process->parent));
	}
}

static void join_service(struct process_sets *sets, size_t at)
{
	const struct scan *scan = sets->scan;
	const struct inventory_process *processes = scan->inventory->processes.items;
	const struct inventory_process *parent =
		inventory_find_process(scan->inventory, processes[at].parent);
	const struct task_stat *stat = scan_stat(scan, &processes[at]);

	if (processes[at].names.service.kind)
		join_by_key(sets, at, processes[at].names.service.key);
	else if (parent && !parent->names.service.kind && stat->only_forked && stat->stack &&
		 stat->stack == scan_stat(scan, parent)->stack)
		join(sets, (size_t)(parent - processes), at);
	else
		join_by_shared_memory(sets, at);
}

static void read_cgroup(struct inventory_process *process, struct container_names *known)
{
	AUTO_FREE char *path = procfs_cgroup(known->root, process->pid);
	const struct cgroup_parts parts = cgroup_path_parse(path, known->text);
	const char *container =
		parts.container_id ? containers_name(known, parts.container_id) : NULL;
	const char *pod = parts.pod_uid ? containers_pod_name(known, parts.pod_uid) : NULL;
	struct process_names *names = &process->names;

	process->cgroup = arena_text(known->text, path);
	names->service = parts.service;
	/* The container that only holds a pod's namespaces has no log, and so no name in any file.
	 */
	if (!container && pod && strcmp(process->name, "pause") == 0)
		container = arena_printf(known->text, "%s/POD", strchr(pod, '/') + 1);
	names->container = container ? container : parts.container;
	names->pod = pod ? pod : parts.pod_uid;
	if (names->container)
		names->service.name = names->container;
	if (process->in_kernel)
		names->service = (struct service){ SERVICE_KERNEL, SERVICE_KERNEL, 0, "[kernel]" };
}

/* The outermost launcher among a process and its ancestors in the same cgroup; or NULL. */
static const struct inventory_process *find_launcher(const struct inventory *inventory,
						     const struct inventory_process *process)
{
	const struct inventory_process *launcher = NULL, *above = process;

	for (int i = 0; i < MOST_ANCESTORS && above && above->cgroup && process->cgroup &&
			strcmp(above->cgroup, process->cgroup) == 0;
	     i++, above = inventory_find_process(inventory, above->parent))
		if (process_is_launcher(above->name))
			launcher = above;
	return launcher;
}

static void find_jobs(struct inventory *inventory)
{
	if (!vec_find(process, &inventory->processes, process_is_launcher(process->name)))
		return;
	vec_each(process, &inventory->processes) {
		struct service *service = &process->names.service;
		const struct inventory_process *launcher =
			!service->kind || service->kind == SERVICE_UNIT
				? find_launcher(inventory, process)
				: NULL;

		if (!launcher)
			continue;
		*service = service_of_lone_process(launcher->pid, launcher->name);
		service->kind = SERVICE_JOB;
	}
}

static void name_services(const struct process_sets *sets)
{
	struct inventory_process *processes = sets->scan->inventory->processes.items;
	const size_t count = sets->scan->inventory->processes.count;
	AUTO_FREE size_t *sizes = xcalloc(count, sizeof(*sizes));

	for (size_t at = 0; at < count; at++)
		sizes[root_of(sets, at)]++;
	for (size_t at = 0; at < count; at++) {
		const size_t root = root_of(sets, at);
		struct service *service = &processes[at].names.service;

		if (!service->kind)
			*service =
				service_of_lone_process(processes[root].pid, processes[root].name);
		if (service->kind == SERVICE_PROCESS && sizes[root] > 1)
			service->kind = SERVICE_TREE;
		service->root = processes[root].pid;
	}
}

void services_find(struct scan *scan)
{
	const size_t count = scan->inventory->processes.count;
	struct container_names known = { scan->root, &scan->inventory->text };
	AUTO_FREE size_t *links = xcalloc(count, sizeof(size_t));
	struct process_sets sets = { scan, links };

	for (size_t at = 0; at < count; at++) {
		struct inventory_process *process = &scan->inventory->processes.items[at];
		struct process_notes *notes = process_notes(scan->inventory, process);

		sets.links[at] = at;
		if (notes->read_in != scan->inventory->notes->number || !scan_may_read(scan, 0))
			continue;
		read_cgroup(process, &known);
		notes->service = process->names.service;
		notes->container = process->names.container;
	}
	find_jobs(scan->inventory);
	for (size_t at = 0; at < count; at++)
		join_service(&sets, at);
	name_services(&sets);
	containers_free(&known);
	intmap_clear(&sets.first_with_key, NULL);
}
