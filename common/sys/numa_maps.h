/* /proc/PID/numa_maps: each mapping's policy, and how much of it is on each node. */
#pragma once

#include "common/model/constraints.h"
#include "common/sys/maps.h"

struct numa_mapping {
	uint64_t start;
	enum policy policy;
	struct idset nodes; /* The policy's. */
	uint64_t page_bytes;
	bool mapped_twice; /* At least one of its pages is. */
	bool hugetlb;
	const char *file; /* In the line, escaped and followed by the rest of it; or NULL. */
	struct node_bytes resident;
	uint64_t anonymous_bytes; /* The part of that which no file holds. */
};

/* Returns false, with nothing to free, for a line that does not describe a mapping. */
bool numa_maps_parse(struct numa_mapping *mapping, const char *line);
void numa_mapping_free(struct numa_mapping *mapping);

/*
 * The file's text, or NULL; the caller frees it. The kernel walks the process's page tables to
 * write it, and holds the mmap lock meanwhile.
 */
char *numa_maps_read(const char *root, int pid);
/* Only the start of the first line, with the task's own policy. That walks one small mapping. */
char *numa_maps_read_start(const char *root, int pid);

/*
 * A thread's own policy, as "default" or "bind:0-1", which Linux shows nowhere else. It is on the
 * first line that is a file's: that is the program's mapping, which has no policy of its own. NULL
 * if there is no such line. The caller frees it.
 */
char *numa_maps_find_policy(const char *numa_maps);
/* The same from proc/. It has the kernel walk only the mappings up to the program's. */
char *numa_maps_read_policy(const char *root, int pid, int tid);
/* The size of those mappings. A JVM has its heap there. */
uint64_t numa_maps_walked_bytes(const struct maps *maps);
