/* Reads the machine's nodes from the sys/ and proc/ under a root: "" or a capture. */
#pragma once

#include "common/model/topology.h"
#include "common/util/error.h"

/* A kernel without NUMA gives one node, 0. */
int nodes_read(struct topology *topology, const char *root, struct error *error);
struct node_memory nodes_read_memory(const char *root, int node);
/* Adds the CPUs of a list such as "online" or "nohz_full". Returns whether it could be read. */
bool nodes_read_cpus(struct idset *cpus, const char *root, const char *list);
enum balancing nodes_read_balancing(const char *root);

/* How much more the node with this id can hold: free memory and idle page cache, less a reserve. */
uint64_t nodes_read_room(const char *root, int node);
/*
 * The free part of its pool of huge pages. If that has none, the kernel takes ordinary memory for
 * a huge page that moves there, and so shifts the pools.
 */
uint64_t nodes_read_huge_room(const char *root, int node);
