/* CPU affinity, for any number of CPUs. */
#pragma once

#include "common/util/idset.h"

/* Adds the CPUs that a thread may run on; tid 0 is the caller. */
void affinity_get(int tid, struct idset *cpus);
/* NULL stands for all that its cpuset allows, now and later. Returns 0 or a negative errno. */
int affinity_set(int tid, const struct idset *cpus);
/* Confines the caller to the CPUs that are in both sets. Returns 0 or a negative errno. */
int affinity_pin(const struct idset *cpus, const struct idset *allowed);
