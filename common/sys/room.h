/* How much more a node can hold. Nodes are ids here. */
#pragma once

#include <stdint.h>

/* Free memory and idle page cache, less a reserve. From the sys/ under `root`. */
uint64_t room_read(const char *root, int node);
/*
 * The free part of its pool of huge pages. If that has none, the kernel takes ordinary memory for
 * a huge page that moves there, and so shifts the pools.
 */
uint64_t room_read_huge(const char *root, int node);
