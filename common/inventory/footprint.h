/* Finds a process's resident memory, by node and kind, without holding its mmap lock for long. */
#pragma once

#include "common/model/inventory.h"
#include "common/sys/maps.h"
#include "common/sys/physmap.h"
#include "common/sys/status.h"

/* The kernel walks the page tables of this much in 1 to 5 ms. */
#define FOOTPRINT_WALK_BYTES (UINT64_C(256) << 20)
/* Below this, it is not worth finding out which of a mapping's pages are shared. */
#define SMALL_PART_BYTES (UINT64_C(2) << 20)

/* A process that is to be measured. */
struct measured_process {
	const char *root;
	int tid; /* Any of its threads that is alive. */
	const struct task_status *status;
	const struct physmap *physmap; /* May be NULL: see page_nodes.h. */
	bool wants_parts;
	uint64_t stack; /* Where it starts, which is equal in processes forked from one another. */
	struct maps maps; /* Read on first need. The caller frees it. */
};

const struct maps *footprint_maps(struct measured_process *process);
enum memory_kind footprint_kind_of_file(const char *name);
bool footprint_is_hugetlb(const struct measured_process *process, const struct mapping *mapping);
/* Notes that these bytes are in a file or in shared memory, which other processes may map too. */
void footprint_add_part(struct footprint *footprint, const struct mapping *mapping,
			enum memory_kind kind, const struct node_bytes *bytes);

/* Whether numa_maps can be read whole. */
bool footprint_is_small(const struct task_status *status);
/* Fills a zeroed footprint exactly, from the text of numa_maps. */
void footprint_parse(struct footprint *footprint, struct measured_process *process, char *text);
/*
 * Fills it from a spread of pages, in small batches, and scales that to the kernel's totals. It
 * stays unknown if move_pages() is refused, or if the mappings are too sparse.
 */
void footprint_estimate(struct footprint *footprint, struct measured_process *process);
/*
 * For want of that: divides the kernel's totals among the nodes as a cgroup's memory.numa_stat
 * does, if most of what that counts is this process's.
 */
void footprint_from_cgroup(struct footprint *footprint, const struct task_status *status,
			   const char *numa_stat);
/* The same for a machine that has all its memory on one node. */
void footprint_on_one_node(struct footprint *footprint, const struct task_status *status, int node);
