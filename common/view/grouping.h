/* What processes are grouped by. */
#pragma once

#include "common/model/snapshot.h"
#include "common/view/query.h"

/* As --group spells it. */
const char *grouping_name(enum grouping grouping);
/* It lasts as long as the process and the arena. */
const char *grouping_label(enum grouping grouping, const struct snap_task *process,
			   struct arena *arena);
uint64_t grouping_key(const char *label);
