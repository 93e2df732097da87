/* The processes of each group that the inventory lists, and their resident memory together. */
#pragma once

#include "common/model/footprint_sum.h"
#include "common/table/table.h"

struct member_list {
	struct process_group group;
	VEC(const struct snap_task *) processes; /* Each has an entry. */
	struct footprint_sum memory;
};

struct member_lists {
	VEC(struct member_list) groups;
	struct intmap index; /* By the group's key. */
};

/*
 * Fills zeroed lists with the processes in the table's focus, less the kernel's threads. With
 * GROUP_NONE each process is a group, and has its whole resident size.
 */
void members_collect(struct member_lists *lists, const struct table *table, enum grouping grouping);
/* NULL if there is no such group. */
const struct member_list *members_find(const struct member_lists *lists, uint64_t key);
void members_free(struct member_lists *lists);
