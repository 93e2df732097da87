/* Where a process's threads run and may run, and their policies. */
#pragma once

#include "common/inventory/scan.h"

/*
 * Lists the living threads, and sets the process's `runs_on` and `cpus_allowed`. It takes no lock
 * of the process's.
 */
void threads_read(struct scan *scan, struct inventory_process *process);
/*
 * Adds their policies, and the process's. That takes the mmap lock for a moment, for each thread
 * but the first if the process's is known already.
 */
void threads_read_policies(struct scan *scan, struct inventory_process *process);
