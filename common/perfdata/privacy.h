/* What a recording may say of a process. Arguments often hold passwords, and recordings travel. */
#pragma once

#include "common/collect/scope.h"
#include "common/model/inventory.h"

/* A zeroed one keeps no arguments at all. */
struct privacy {
	bool keep_arguments; /* Everyone's. */
	const struct scope
		*scope; /* Its command and that one's descendants keep theirs; or NULL. */
};

/* The process's names without what must not be stored. New text goes into the arena. */
struct process_names privacy_filter(const struct privacy *privacy,
				    const struct inventory *inventory,
				    const struct inventory_process *process, struct arena *text);
