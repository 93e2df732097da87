/* The last-level caches, from the sys/ under a root. */
#pragma once

#include "common/model/topology.h"

/* Adds those of the topology's CPUs. */
void caches_read(struct topology *topology, const char *root);
