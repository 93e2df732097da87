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
