/* A thread's own memory policy, which Linux shows only in numa_maps. */
#pragma once

#include "common/sys/maps.h"

/*
 * The policy on the first line of numa_maps text that is a file's, as "default" or "bind:0-1".
 * That is the program's mapping, which has no policy of its own. NULL if there is no such line.
 * The caller frees it.
 */
char *policy_parse(const char *numa_maps);
/* The same from proc/. It has the kernel walk only the mappings up to the program's. */
char *policy_read(const char *root, int pid, int tid);
/* The size of those mappings. A JVM has its heap there. */
uint64_t policy_walked_bytes(const struct maps *maps);
