/* Fixture: a constructed sys/ and proc/ in a temporary folder. Paths are relative to its root. */
#pragma once

#include "common/util/alloc.h"

#define TREE_CPU "sys/devices/system/cpu"
#define TREE_NODE "sys/devices/system/node"
#define TREE_PMU "sys/bus/event_source/devices"

/* Starts an empty tree, which the calls below fill. Returns its root. */
const char *tree_new(void);
/* Each makes the folders on the way. */
void tree_put(const char *text, const char *path, ...) PRINTF(2, 3);
void tree_put_bytes(const char *path, const void *data, size_t size);

/* A node's cpulist and meminfo; half of its memory is free. */
void tree_add_node(int id, const char *cpus, unsigned long kilobytes);
void tree_add_cpuinfo(const char *vendor, int family, int model, const char *flags);

/* For main(): all trees share one folder, so that a failed test leaves nothing behind. */
void trees_begin(void);
void trees_end(void);
