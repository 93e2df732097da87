#include "common/inventory/scan.h"

#include "common/inventory/carry.h"
#include "common/inventory/command_line.h"
#include "common/inventory/device_users.h"
#include "common/inventory/devices.h"
#include "common/inventory/pss.h"
#include "common/inventory/segments.h"
#include "common/inventory/services.h"
#include "common/inventory/threads.h"
#include "common/sys/nodes.h"
#include "common/sys/numa_maps.h"
#include "common/sys/procfs.h"
#include "common/util/clock.h"
#include "common/util/intmap.h"

#include <pwd.h>

/* For all threads of a process together. */
#define MOST_POLICY_BYTES (4 * FOOTPRINT_WALK_BYTES)
/* Advice has nothing to say of an idle process that is smaller. */
#define LARGE_BYTES (UINT64_C(64) << 20)

static void list_process(struct scan *scan, int pid, bool in_scope)
{
	struct inventory *inventory = scan->inventory;
	struct task_stat stat = { .cpu = NO_CPU };
	/* A process that is in the middle of an exec holds up even its stat file. */
	const bool readable = scan_may_read(scan, pid);
	const bool found = readable ? task_stat_read(&stat, scan->root, pid, pid)
				    : procfs_name(scan->root, pid, pid, stat.name);

	if (!found || (stat.exiting && stat.threads <= 1))
		return;
	vec_add(&inventory->processes,
		(struct inventory_process){
			pid, stat.parent,
			in_scope || numbers_have(&scan->scope, pid) ||
				(scan->skips_idle && stat.mapped_bytes >= LARGE_BYTES),
			stat.in_kernel, arena_text(&inventory->text, stat.name) });
	/* A guest's name comes from the command line, and not from the cgroup. */
	*process_notes(inventory, vec_last(&inventory->processes)) =
		(struct process_notes){ stat, .read_in = inventory->notes->number,
					.read_again = !readable || process_is_qemu(stat.name) };
}

static void list_processes(struct scan *scan)
{
	struct inventory *inventory = scan->inventory;
	AUTO_FREE struct numbers all = { 0 };
	const struct numbers *pids = &scan->scope;
	const size_t earlier = scan->has_previous ? scan->previous->processes.count : 0;

	if (!scan->has_previous && scan->parts & (INVENTORY_NAMES | INVENTORY_DEVICES)) {
		procfs_list_processes(&all, scan->root);
		pids = &all;
	}
	vec_reserve(&inventory->processes, pids->list.count + earlier);
	inventory->notes =
		xreallocarray(NULL, 1,
			      sizeof(struct scan_notes) +
				      (pids->list.count + earlier) * sizeof(struct process_notes));
	*inventory->notes = (struct scan_notes){ 0 };
	if (scan->carries)
		carry_begin(scan);
	/* Both lists ascend. */
	for (size_t i = 0, j = 0; i < pids->list.count || j < earlier;) {
		const struct inventory_process *old =
			j < earlier ? &scan->previous->processes.items[j] : NULL;

		if (old && (i == pids->list.count || old->pid < pids->list.items[i])) {
			if (!carry_sleeper(scan, old))
				list_process(scan, old->pid, old->in_scope);
			j++;
		} else {
			j += old && old->pid == pids->list.items[i];
			list_process(scan, (int)pids->list.items[i++], false);
		}
	}
}

/* Its number, if it has no name. `known` holds the names so far. */
static const char *name_user(struct intmap *known, uid_t uid, struct arena *text)
{
	char *name = intmap_get(known, uid), room[4096];
	struct passwd entry, *found = NULL;

	if (name)
		return name;
	getpwuid_r(uid, &entry, room, sizeof(room), &found);
	name = found ? arena_text(text, found->pw_name) : arena_printf(text, "%u", uid);
	intmap_put(known, uid, name);
	return name;
}

static void measure_exactly(struct scan *scan, struct inventory_process *process,
			    struct measured_process *measured)
{
	AUTO_FREE char *text = numa_maps_read(scan->root, measured->tid);
	AUTO_FREE char *policy = measured->tid == process->pid ? numa_maps_find_policy(text) : NULL;

	process->policy = arena_text(&scan->inventory->text, policy);
	footprint_parse(&process->footprint, measured, text);
}

/* A container's seccomp filter usually refuses move_pages(). */
static void measure_roughly(const struct scan *scan, struct inventory_process *process,
			    const struct task_status *status)
{
	const int sole = topology_sole_memory(&scan->topology);
	AUTO_FREE char *numa_stat = NULL;

	if (sole != NO_NODE) {
		footprint_on_one_node(&process->footprint, status,
				      scan->topology.nodes.items[sole].id);
	} else if (process->cgroup && !strstr(process->cgroup, "/..")) {
		numa_stat = file_read("%s/sys/fs/cgroup%s/memory.numa_stat", scan->root,
				      process->cgroup);
		footprint_from_cgroup(&process->footprint, status, numa_stat);
	}
}

/* To read a thread's policy, the kernel walks all that is mapped below the program. */
static bool policies_are_cheap(const struct inventory_process *process,
			       struct measured_process *measured)
{
	const struct task_status *status = measured->status;
	const uint64_t threads = process->threads.count;
	uint64_t walked = footprint_is_small(status) ? status->resident_bytes : UINT64_MAX;

	if (walked > MOST_POLICY_BYTES / MAX(threads, 1))
		walked = MIN(walked, numa_maps_walked_bytes(footprint_maps(measured)));
	return walked <= FOOTPRINT_WALK_BYTES && walked * threads <= MOST_POLICY_BYTES;
}

/* Only pages that NUMA balancing has marked are placed by their frames. */
static void read_physmap(struct scan *scan)
{
	if (!scan->has_physmap && nodes_read_balancing(scan->root) == BALANCING_ON)
		physmap_read(&scan->physmap, scan->root, &scan->topology);
	scan->has_physmap = true;
}

static void read_memory(struct scan *scan, struct inventory_process *process, int tid,
			const struct task_status *status)
{
	struct measured_process measured = { scan->root,
					     tid,
					     status,
					     &scan->physmap,
					     scan->parts & INVENTORY_SHARING,
					     scan_stat(scan, process)->stack };

	if (scan->parts & INVENTORY_MEMORY) {
		if (!footprint_is_small(status) || scan->parts & INVENTORY_SHARING)
			read_physmap(scan);
		if (footprint_is_small(status))
			measure_exactly(scan, process, &measured);
		else
			footprint_estimate(&process->footprint, &measured);
		if (!process->footprint.known && status->resident_bytes)
			measure_roughly(scan, process, status);
		if (process->footprint.known && scan->parts & INVENTORY_SHARING)
			pss_measure(&process->footprint, &measured);
		if (scan->merging)
			process->merged_bytes =
				topology_page_bytes(&scan->topology) *
				(uint64_t)file_number(0, "%s/proc/%d/ksm_merging_pages", scan->root,
						      tid);
	}
	if (scan->parts & INVENTORY_THREADS && policies_are_cheap(process, &measured))
		threads_read_policies(scan, process);
	maps_free(&measured.maps);
}

static void read_process(struct scan *scan, struct inventory_process *process, struct intmap *users)
{
	const struct task_stat *stat = scan_stat(scan, process);
	struct task_status status;
	int tid = process->pid;
	bool kept = false;

	if (process->borrowed)
		carry_make_own(scan, process);
	process_notes(scan->inventory, process)->has_details = true;
	if (scan->parts & INVENTORY_THREADS || stat->state == 'Z')
		threads_read(scan, process);
	/* A first thread that has exited no longer leads to the process's memory. */
	if (stat->state == 'Z' && process->threads.count)
		tid = process->threads.items[0].tid;
	if (status_read(&status, scan->root, tid)) {
		idset_merge(&process->mems_allowed, &status.mems_allowed);
		if (scan->parts & INVENTORY_NAMES)
			process->names.user = name_user(users, status.user, &scan->inventory->text);
		if (!process->in_kernel && scan_may_read(scan, process->pid)) {
			kept = scan->carries && carry_memory(scan, process, tid, &status);
			if (!kept)
				read_memory(scan, process, tid, &status);
			if (scan->parts & INVENTORY_NAMES && scan_may_read(scan, process->pid) &&
			    (!kept || process_is_qemu(process->name)))
				command_line_read(process, scan->root, tid, &scan->inventory->text);
		}
		status_free(&status);
	}
	/*
	 * What was read of a process that has ended meanwhile may be only a part of its memory. One
	 * that still had a command line afterwards has not.
	 */
	if (scan->parts & INVENTORY_MEMORY && !process->in_kernel && !process->names.command_line &&
	    scan_may_read(scan, process->pid) &&
	    !file_number(0, "%s/proc/%d/statm", scan->root, tid))
		process->in_scope = false;
}

static void read_processes(struct scan *scan)
{
	AUTO_FREE struct intmap services = { 0 }, users = { 0 };

	vec_each(process, &scan->inventory->processes)
		if (process->in_scope && scan->parts & INVENTORY_WHOLE_SERVICES &&
		    process->names.service.kind)
			intmap_put(&services, process->names.service.key, process);
	vec_each(process, &scan->inventory->processes)
		if (!process_notes(scan->inventory, process)->has_details &&
		    (process->in_scope || intmap_get(&services, process->names.service.key)) &&
		    scan_may_read(scan, process->pid))
			read_process(scan, process, &users);
}

static void read_devices(struct scan *scan)
{
	struct inventory *inventory = scan->inventory;

	scan->has_devices = carry_devices(scan);
	if (!scan->has_devices)
		devices_find(inventory, scan->root, &scan->topology);
	device_users_find(scan);
	vec_each(device, &inventory->devices) {
		vec_each(pid, &device->users) {
			struct inventory_process *user =
				(struct inventory_process *)inventory_find_process(inventory, *pid);

			if (!user->threads.count && !user->borrowed)
				threads_read(scan, user);
		}
	}
}

/* A guest's name is known only from its QEMU, and holds for the rest of its service. */
static void spread_guest_names(struct inventory *inventory)
{
	vec_each(guest, &inventory->processes) {
		if (guest->names.service.kind != SERVICE_GUEST || !process_is_qemu(guest->name))
			continue;
		vec_each(process, &inventory->processes) {
			if (process->names.service.key != guest->names.service.key)
				continue;
			process->names.service = guest->names.service;
			process->names.container = guest->names.container;
		}
	}
}

static void take_inventory(struct scan *scan)
{
	scan->inventory = inventory_new();
	scan->inventory->parts = scan->parts;
	scan->inventory->focus = scan->focus;
	scan->inventory->time = clock_now();
	list_processes(scan);
	if (scan->parts & INVENTORY_NAMES)
		services_find(scan);
	if (scan->parts & INVENTORY_PLACEMENT)
		read_processes(scan);
	spread_guest_names(scan->inventory);
	if (scan->parts & INVENTORY_SHARING)
		segments_find(scan);
	if (scan->parts & INVENTORY_DEVICES && scan_may_read(scan, 0))
		read_devices(scan);
	inventory_sort(scan->inventory);
}

void scan_run(struct scan *scan)
{
	scan->merging = file_number(0, "%s/sys/kernel/mm/ksm/pages_sharing", scan->root) > 0;
	scan->has_previous =
		scan->carries && scan->previous && scan->previous->parts == scan->parts;
	take_inventory(scan);
	if (carry_doubt_services(scan)) {
		inventory_release(scan->inventory);
		take_inventory(scan);
	}
}

void scan_free(struct scan *scan)
{
	topology_free(&scan->topology);
	vec_free(&scan->scope.list);
	vec_free(&scan->stuck.list);
	vec_free(&scan->gone.list);
	vec_free(&scan->doubted.list);
	physmap_free(&scan->physmap);
	inventory_release(scan->previous);
	inventory_release(scan->inventory);
}
