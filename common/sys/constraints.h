/* Reads where a process may run and keep its pages, where they are, and what room the nodes have.
 */
#pragma once

#include "common/sys/cpuset.h"
#include "common/sys/numa_maps.h"

/*
 * From the sys/ and proc/ under `root`. It walks the process's page tables, holding its mmap lock,
 * and so gives NULL for one with more than `most_bytes` resident, as for one that cannot be read;
 * unless that one's own policy is to interleave, which is then all that is known of its pages.
 */
struct constraints *constraints_read(const char *root, int pid, uint64_t most_bytes);
/*
 * The same for a service, whose busiest process comes first. Those for which there is no time are
 * taken to be like the rest.
 */
struct constraints *constraints_read_service(const char *root, const int *pids, size_t count,
					     uint64_t most_bytes);
