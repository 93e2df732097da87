/* What processes are grouped by. */
#pragma once

#include "common/model/snapshot.h"
#include "common/table/query.h"

struct process_group {
	uint64_t key; /* Never 0. Only with GROUP_NONE is it a task's serial number. */
	const char *label;
};

/* As --group spells it. */
const char *grouping_name(enum grouping grouping);
/* What it needs of an inventory: a set of enum inventory_part. */
unsigned int grouping_needs(enum grouping grouping);
/* The label lasts as long as the process and the arena. */
struct process_group grouping_of(enum grouping grouping, const struct snap_task *process,
				 struct arena *arena);
