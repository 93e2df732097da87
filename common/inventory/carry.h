/*
 * What a scan takes over from the one before it, in a run that stays on. A process that has not run
 * cannot have changed itself, and pages change their node only by a fault or a migration.
 */
#pragma once

#include "common/inventory/scan.h"
#include "common/sys/status.h"

/* Before the first process is listed. */
void carry_begin(struct scan *scan);
/* Lists a process that has slept as the last scan did, if that will do. Returns whether it did. */
bool carry_sleeper(struct scan *scan, const struct inventory_process *earlier);
/* Makes a carried entry this inventory's own, so that more can be read into it. */
void carry_make_own(struct scan *scan, struct inventory_process *process);
/*
 * For a process that has run, once its threads have been read: keeps its footprint and policies,
 * unless too many pages may have changed. Returns whether it did.
 */
bool carry_memory(struct scan *scan, struct inventory_process *process, int tid,
		  const struct task_status *status);
/* Keeps the list of its shared files, if it maps as much as before. Returns whether it did. */
bool carry_shared_files(struct scan *scan, const struct inventory_process *process);
/* Keeps the devices, unless the kernel has announced a change. Returns whether it did. */
bool carry_devices(struct scan *scan);
/*
 * Whoever has moved a process to other CPUs, nodes or another cgroup may have done so to the rest
 * of its service. Adds those sleepers to `doubted`, and returns whether there are any.
 */
bool carry_doubt_services(struct scan *scan);
