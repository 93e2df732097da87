/* Puts the process and its buffers on nodes. Exits if that cannot be done. */
#ifndef MGEN_PLACE_H
#define MGEN_PLACE_H

#include <stdbool.h>
#include <stddef.h>

enum side { LOCAL, REMOTE, SIDES };

struct buffer {
	char *base;
	size_t size;
	int node;
};

/* Runs on @node's CPUs. An inherited affinity (taskset) that includes some of them narrows that. */
void place_process(int node);

/* The node that serves as local memory to @node's CPUs: itself, unless it has no memory. */
int place_local_node(int node);

/* A buffer bound to @node, with every page present, and with a line of its own in the maps. */
struct buffer place_buffer(int node, size_t size, bool huge_pages);

#endif
