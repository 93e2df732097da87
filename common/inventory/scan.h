/*
 * A scan takes one inventory of a machine. Any process can hold it up, so the scanner runs it on
 * a thread of its own.
 */
#pragma once

#include "common/model/inventory.h"
#include "common/sys/maps.h"
#include "common/sys/physmap.h"
#include "common/sys/task_stat.h"
#include "common/util/file.h"

/* What the steps of a scan share. The caller fills in the first group, and zeroes the rest. */
struct scan {
	const char *root; /* It holds proc/ and sys/: "" for this machine. */
	unsigned int parts;
	int focus;
	struct topology topology;
	struct numbers scope; /* Pids. */
	bool skips_idle; /* That lists only those that have run. Large ones are in scope too. */
	struct numbers stuck; /* Those whose mmap lock an earlier scan is still waiting for. */
	struct inventory *previous; /* Or NULL. */

	/* For another thread to watch and to set. */
	atomic_int waiting_for; /* The process that is being read, or 0. */
	atomic_ulong steps;	/* It rises as long as the scan makes progress. */
	atomic_bool cancelled;

	struct inventory *inventory;
	struct physmap physmap;
	bool merging;		     /* KSM has merged some pages. */
	VEC(struct task_stat) stats; /* Beside inventory->processes. */
};

/* Sets scan->inventory. */
void scan_run(struct scan *scan);
/* Releases all that it holds. */
void scan_free(struct scan *scan);

static inline const struct task_stat *scan_stat(const struct scan *scan,
						const struct inventory_process *process)
{
	return &scan->stats.items[process - scan->inventory->processes.items];
}

/* To be called before anything that can wait for a process. Returns whether to go ahead. */
static inline bool scan_may_read(struct scan *scan, int pid)
{
	atomic_store(&scan->waiting_for, pid);
	atomic_fetch_add(&scan->steps, 1);
	return !atomic_load(&scan->cancelled) && !numbers_have(&scan->stuck, pid);
}
