/* Asks the kernel which node a process's pages are on. It moves nothing, and faults nothing in. */
#pragma once

#include "common/sys/maps.h"
#include "common/sys/physmap.h"

/* Beside NO_NODE, which is for a page that is not resident. */
#define UNKNOWN_NODE (-3)

/*
 * Sets each of `nodes` to a node id, NO_NODE or UNKNOWN_NODE. `physmap` may be NULL. Returns 0, or
 * a negative errno if the task cannot be asked; no node is known then. A task under a `root`
 * other than "" is not this kernel's, and is never asked.
 */
int page_nodes_query(const char *root, int task, const struct physmap *physmap, size_t count,
		     void **pages, int *nodes);
/* The same for the task of an event. */
int page_nodes_of_task(const char *root, const struct event *task, const struct physmap *physmap,
		       size_t count, void **pages, int *nodes);
/* The one node that holds all of a region, going by a spread of its pages; else NO_NODE. */
int page_nodes_of_region(const char *root, const struct event *task, struct region *region,
			 const struct physmap *physmap);
