/*
 * An inventory says where the machine's processes, their pages and its devices were at one moment.
 * It needs no samples. Once finished it never changes, and any thread may hold it. Nodes are ids
 * here.
 */
#pragma once

#include "common/model/event.h"
#include "common/model/process_names.h"
#include "common/util/idset.h"
#include "common/util/node_bytes.h"

#include <stdatomic.h>

/* What an inventory is asked to find. Recordings store these numbers. */
enum inventory_part {
	INVENTORY_NAMES = 1 << 0, /* Every process's service; and in scope, all of its names. */
	INVENTORY_THREADS =
		1 << 1, /* In scope: where each thread runs and may run, and its policy. */
	INVENTORY_MEMORY = 1 << 2,  /* In scope: footprints. */
	INVENTORY_SHARING = 1 << 3, /* With those: their Pss, and the segments that they share. */
	INVENTORY_DEVICES = 1 << 4,
	/* With names: what is found in scope is also found for the rest of the same services. */
	INVENTORY_WHOLE_SERVICES = 1 << 5,
	INVENTORY_PLACEMENT = INVENTORY_NAMES | INVENTORY_THREADS | INVENTORY_MEMORY,
	INVENTORY_RECORDED = INVENTORY_PLACEMENT | INVENTORY_SHARING | INVENTORY_DEVICES,
};

/* Recordings store these in this order. */
enum memory_kind {
	MEMORY_PRIVATE, /* Anonymous, transparent huge pages included. */
	MEMORY_SHARED,	/* System V, POSIX, memfd and shared anonymous mappings. */
	MEMORY_FILE,
	MEMORY_HUGE, /* From the hugetlb pools. */
	MEMORY_KINDS,
	PSS_KINDS = MEMORY_HUGE /* The kernel leaves the pools out of Pss. */
};

/* Recordings store these numbers. */
enum pss_state { PSS_UNKNOWN, PSS_EXACT, PSS_ESTIMATED, PSS_STATES };

/* The part of a footprint that is in a segment, and that other processes may map too. */
struct shared_part {
	uint64_t segment; /* Its key. */
	enum memory_kind kind;
	struct node_bytes bytes;
	uint64_t start, end; /* In this process, while it is scanned; `end` is 0 if unknown. */
};

/* Resident memory. */
struct footprint {
	bool known, estimated;
	struct node_bytes resident[MEMORY_KINDS];
	enum pss_state pss_state;
	struct node_bytes pss[PSS_KINDS]; /* With each page divided among all that map it. */
	VEC(struct shared_part) parts;
};

/* Shared memory, a stretch of a file, or pages from before a fork, that several processes map. */
struct segment {
	uint64_t key;
	unsigned int mappers;	 /* Among the processes that have a footprint. */
	struct node_bytes bytes; /* The pages that any of them has mapped. */
	bool estimated;
};

struct inventory_thread {
	int tid;
	int node;	/* Where it last ran, or NO_NODE. */
	bool is_vcpu;	/* It runs a virtual machine's CPU. */
	bool running;	/* Or waiting for a CPU, at that moment. */
	uint64_t ticks; /* Its run time so far. */
	const char *name;
	const char *policy; /* As numa_maps spells it, such as "bind:0-1"; NULL if unknown. */
	struct idset affinity;
};

/* What was not asked for, or could not be read, is NULL or empty. */
struct inventory_process {
	int pid, parent;
	bool in_scope;
	bool in_kernel; /* It is one of the kernel's own threads. */
	const char *name, *cgroup;
	struct process_names names;
	/* Where its busy threads last ran; or all of its threads, if none is busy. */
	struct idset runs_on;
	struct idset cpus_allowed;	      /* For any of its threads. */
	struct idset mems_allowed;	      /* By its cpuset. */
	const char *policy;		      /* That of its first thread. */
	VEC(struct inventory_thread) threads; /* By ascending id. */
	struct footprint footprint;
	uint64_t merged_bytes; /* By KSM. */
	bool borrowed;	       /* What it points to belongs to the inventory's lender. */
};

/* Recordings store these numbers. */
enum device_kind {
	DEVICE_NIC,
	DEVICE_INFINIBAND,
	DEVICE_NVME,
	DEVICE_DISK,
	DEVICE_GPU,
	DEVICE_ACCELERATOR,
	DEVICE_KINDS
};

struct device {
	enum device_kind kind;
	const char *name;
	const char *pci, *driver; /* Or NULL. */
	int node;		  /* NO_NODE if the firmware does not say. */
	struct idset irq_nodes;	  /* Empty if unknown. */
	bool users_known;	  /* Those of a network card are not: they have only sockets. */
	VEC(int) users;		  /* Pids, ascending; in scope or not. */
};

struct inventory {
	atomic_uint references;
	unsigned int parts;
	int focus;		    /* The one process that stands for the scope here, or 0. */
	uint64_t time;		    /* When it began. */
	unsigned int hidden_users;  /* Processes whose open files could not be read. */
	const char *device_problem; /* Why there are no devices, or NULL. */
	VEC(struct inventory_process) processes; /* By ascending pid. Kernel threads too. */
	VEC(struct segment) segments;		 /* By ascending key. */
	VEC(struct device) devices;
	struct arena text;
	struct inventory *lender; /* An earlier one that it holds, or NULL. */
	struct scan_notes *notes; /* Of the scan that took it, in one allocation; or NULL. */
};

struct inventory *inventory_new(void);
/* Both accept NULL. */
struct inventory *inventory_hold(struct inventory *inventory);
void inventory_release(struct inventory *inventory);
/* Before it is shared: puts its lists in order. */
void inventory_sort(struct inventory *inventory);

/* Gives a borrowed entry its own copy of all that it points to. */
void inventory_process_unshare(struct inventory_process *process, struct arena *text);

/* Whether it has all of these parts, for the whole scope or else for this process. Accepts NULL. */
bool inventory_has(const struct inventory *inventory, unsigned int parts, int pid);

/* Each accepts NULL, and returns NULL if there is no such thing. */
const struct inventory_process *inventory_find_process(const struct inventory *inventory, int pid);
const struct inventory_thread *inventory_find_thread(const struct inventory_process *process,
						     int tid);
const struct segment *inventory_find_segment(const struct inventory *inventory, uint64_t key);

/* The key of the segment that a mapping of a file or of shared memory is. */
uint64_t segment_key(const struct mapping *mapping);
/* Whether a mapping's name is one that shared memory has. */
bool segment_name_is_shared(const char *name);

/* Adds up all kinds. */
void footprint_total(const struct footprint *footprint, struct node_bytes *total);
/* Of all kinds, what is not on these nodes. NULL stands for none. */
uint64_t footprint_outside(const struct footprint *footprint, const struct idset *nodes);
/* Into a zeroed one, and without what it shares with other processes. */
void footprint_copy(struct footprint *copy, const struct footprint *footprint);
void footprint_free(struct footprint *footprint);
/* What reads a disk through the kernel gets its pages on its own node, wherever the disk is. */
bool device_uses_memory_directly(const struct device *device);
/* NULL for a kind from a later version's recording. */
const char *device_kind_name(enum device_kind kind);
