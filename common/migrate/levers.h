/*
 * All that numatop changes besides pages: affinities, the nodes of a cpuset, and the kernel's
 * settings. A change is first described in a record, which is one line of printable ASCII, and
 * which is all that any process needs to make it or to take it back.
 */
#pragma once

#include "common/advice/action.h"
#include "common/migrate/undo.h"

/* The `kind` of a change in the journal whose `what` is such a record. */
#define CHANGE_LEVER 1

/*
 * Each reads the present state, and changes nothing. It sets `record`, for the caller to free, or
 * NULL if there is nothing to change. Returns 0 or a negative errno; -ESRCH if the task has gone.
 */
int lever_plan_affinity(char **record, const struct identity *process, int tid,
			const struct idset *cpus, struct error *error); /* tid 0 is all. */
/* `pid` is of the service for which it is widened. */
int lever_plan_cpuset(char **record, const struct action *action, int pid, struct error *error);
int lever_plan_setting(char **record, const struct action *action, struct error *error);

/* For a record that is in the journal. These two can wait for the kernel or for systemd. */
int lever_apply(const char *record, struct error *error);
/* It is safe whether the change was made whole, in part or not at all, and a second time. */
restore_fn lever_restore;
/* The folder of the cgroup that a change is of, or NULL. The caller frees it. */
char *lever_cgroup(const struct change *change);
