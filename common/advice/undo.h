/* The commands that advice prints for a service's actions, and for the way back from them. */
#pragma once

#include "common/advice/workload.h"

/*
 * The undo restores the start, and is NULL if there is nothing to restore. Where plain commands
 * could not do that, it is --undo, and the actions are left to --apply, which keeps a journal.
 */
struct commands undo_plan(const struct workload *workload, const struct action *actions,
			  const struct topology *topology, struct arena *arena);
