/* Reads the CPUs that a process runs on, and those that it could be sent to. */
#pragma once

#include "common/model/constraints.h"

/* Fills a zeroed one from the sys/ and proc/ under `root`, given the first thread's affinity. */
void cpuset_read(struct cpuset *cpuset, const char *root, int pid, const struct idset *affinity);
/* Fills an empty set with the online CPUs that a thread's cpuset allows; with none if unknown. */
void cpuset_read_allowed_cpus(struct idset *cpus, const char *root, int tid);
/* Adds the cgroups that limit its nodes, and the binders of its cpuset. */
void cpuset_trace(struct cpuset *cpuset, struct binders *binders, const char *root, int pid);
