#include "common/inventory/scan.h"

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

static void list_processes(struct scan *scan)
{
	struct inventory *inventory = scan->inventory;
	AUTO_FREE struct numbers all = { 0 };
	const struct numbers *pids = &scan->scope;

	if (scan->parts & (INVENTORY_NAMES | INVENTORY_DEVICES)) {
		procfs_list_processes(&all, scan->root);
		pids = &all;
	}
	vec_each(pid, &pids->list) {
		struct task_stat stat = { .cpu = NO_CPU };
		/* A process that is in the middle of an exec holds up even its stat file. */
		const bool found =
			scan_may_read(scan, (int)*pid)
				? task_stat_read(&stat, scan->root, (int)*pid, (int)*pid)
				: procfs_name(scan->root, (int)*pid, (int)*pid, stat.name);

		if (!found || (stat.exiting && stat.threads <= 1))
			continue;
		vec_add(&scan->stats, stat);
		vec_add(&inventory->processes,
			(struct inventory_process){
				(int)*pid, stat.parent,
				numbers_have(&scan->scope, *pid) ||
					(scan->skips_idle && stat.mapped_bytes >= LARGE_BYTES),
				stat.in_kernel, arena_text(&inventory->text, stat.name) });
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
			read_memory(scan, process, tid, &status);
			if (scan->parts & INVENTORY_NAMES && scan_may_read(scan, process->pid))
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
		if ((process->in_scope || intmap_get(&services, process->names.service.key)) &&
		    scan_may_read(scan, process->pid))
			read_process(scan, process, &users);
}

static void read_devices(struct scan *scan)
{
	struct inventory *inventory = scan->inventory;

	devices_find(inventory, scan->root, &scan->topology);
	device_users_find(scan);
	vec_each(device, &inventory->devices) {
		vec_each(pid, &device->users) {
			struct inventory_process *user =
				(struct inventory_process *)inventory_find_process(inventory, *pid);

			if (!user->threads.count)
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

void scan_run(struct scan *scan)
{
	scan->inventory = inventory_new();
	scan->inventory->parts = scan->parts;
	scan->inventory->focus = scan->focus;
	scan->inventory->time = clock_now();
	/* Only pages that NUMA balancing has marked are placed by their frames. */
	if (scan->parts & INVENTORY_MEMORY && nodes_read_balancing(scan->root) == BALANCING_ON)
		physmap_read(&scan->physmap, scan->root, &scan->topology);
	scan->merging = file_number(0, "%s/sys/kernel/mm/ksm/pages_sharing", scan->root) > 0;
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

void scan_free(struct scan *scan)
{
	topology_free(&scan->topology);
	vec_free(&scan->scope.list);
	vec_free(&scan->stuck.list);
	vec_free(&scan->stats);
	physmap_free(&scan->physmap);
	inventory_release(scan->previous);
	inventory_release(scan->inventory);
}
