/*
 * What a change of cpuset.mems does to the tasks in and below a cgroup. For each task whose nodes
 * change, the kernel maps the nodes of its policies, and of its mappings' policies, onto the new
 * ones by position. It also moves the task's pages off the nodes that it loses.
 *
 * A harm is the end of a sentence that begins "the kernel would", and holds a process's name. The
 * caller frees it. To find one takes a walk of the page tables of each process that is concerned.
 */
#pragma once

#include "common/model/constraints.h"

/* For a policy as numa_maps spells it. It is true too if that cannot be told from there. */
bool rebinding_changes_policy(const char *policy, const struct idset *before,
			      const struct idset *after);
/*
 * The harm of setting these nodes, or NULL. Pages may move in and below the cgroup `spared`, which
 * is a path as in /proc/PID/cgroup, or NULL.
 */
char *rebinding_harm(const char *root, const char *folder, const struct idset *mems,
		     const char *spared);
/* Sets `harmful` and `harm` in each of its limits. A process above `most_bytes` is not read. */
void rebinding_mark_limits(struct cpuset *cpuset, const char *root, uint64_t most_bytes);
