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

/* The counts that tell how much of a footprint may have changed since it was measured. */
struct memory_mark {
	unsigned long scan;
	uint64_t resident_bytes, faulted_bytes;
	uint64_t moved_bytes, huge_bytes; /* On the whole machine. */
};

/* What a scan knows of a process beyond its entry. The next scan may go by it: see carry.h. */
struct process_notes {
	struct task_stat stat;
	struct service service; /* This and the next are by its cgroup alone. */
	const char *container;
	const uint64_t *shared_files; /* A hash for each that it maps as shared memory. */
	size_t shared_count;
	struct memory_mark measured;
	unsigned long read_in; /* The number of the scan that read its stat file. */
	bool has_shared_files;
	bool has_details; /* Its threads and its memory have been read. */
	bool read_again;  /* Even if it sleeps. */
};

struct scan_notes {
	unsigned long number;
	uint64_t moved_bytes, huge_bytes; /* Since the boot: migrated or swapped; new huge pages. */
	long long device_events;
	struct process_notes processes[]; /* Beside the inventory's. */
};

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
	/* It takes from that what cannot have changed. `scope` has only those that have run since.
	 */
	bool carries;
	struct numbers gone; /* For that: the pids that have ended since. */

	/* For another thread to watch and to set. */
	atomic_int waiting_for; /* The process that is being read, or 0. */
	atomic_ulong steps;	/* It rises as long as the scan makes progress. */
	atomic_bool cancelled;

	struct inventory *inventory;
	struct physmap physmap;
	bool merging; /* KSM has merged some pages. */
	bool has_physmap;
	bool has_previous;	/* There is an inventory to carry from. */
	struct numbers doubted; /* Sleepers that are read all the same. */
	bool has_devices;	/* They were carried, with their unchanged users. */
};

/* Sets scan->inventory. */
void scan_run(struct scan *scan);
/* Releases all that it holds. */
void scan_free(struct scan *scan);

static inline struct process_notes *process_notes(const struct inventory *inventory,
						  const struct inventory_process *process)
{
	return &inventory->notes->processes[process - inventory->processes.items];
}

static inline const struct task_stat *scan_stat(const struct scan *scan,
						const struct inventory_process *process)
{
	return &process_notes(scan->inventory, process)->stat;
}

/* Whether its memory is as an earlier scan measured it. */
static inline bool scan_is_unchanged(const struct scan *scan,
				     const struct inventory_process *process)
{
	const struct process_notes *notes = process_notes(scan->inventory, process);

	return notes->has_details && notes->measured.scan != scan->inventory->notes->number;
}

/* To be called before anything that can wait for a process. Returns whether to go ahead. */
static inline bool scan_may_read(struct scan *scan, int pid)
{
	atomic_store(&scan->waiting_for, pid);
	atomic_fetch_add(&scan->steps, 1);
	return !atomic_load(&scan->cancelled) && !numbers_have(&scan->stuck, pid);
}
