/* Why a process's accesses are remote, and what to do about it. It reads no file and no clock. */
#pragma once

#include "common/advice/action.h"
#include "common/model/snapshot.h"
#include "common/sys/constraints.h"

struct diagnosis {
	const char *cause; /* NULL if there is nothing to advise. */
	const char *evidence;
	const struct action *actions; /* NULL without the constraints. */
	double predicted_pct;
};

/* For a process by its index. `constraints` may be NULL. The text and the actions go into the
 * arena. */
struct diagnosis diagnose(const struct snapshot *snapshot, size_t process,
			  const struct constraints *constraints, struct arena *text);
