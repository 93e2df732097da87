/* The CPUs that a process runs on, and those that it could be sent to. */
#pragma once

#include "common/util/idset.h"

struct cpuset {
	struct idset affinity; /* Of its first thread. */
	bool pinned_apart;     /* Some other thread has another. */
	/*
	 * What the cpusets of all its threads allow, less isolated CPUs unless it has only those.
	 */
	struct idset cpus;
	char *folder;		  /* Of its own cpuset, in the unified hierarchy; or NULL. */
	struct idset parent_mems; /* The nodes that this one may be given. */
};

/* Fills a zeroed one from the sys/ and proc/ under `root`, given the first thread's affinity. */
void cpuset_read(struct cpuset *cpuset, const char *root, int pid, const struct idset *affinity);
void cpuset_free(struct cpuset *cpuset);
