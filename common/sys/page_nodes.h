/* Asks the kernel which node a process's pages are on. It moves nothing, and faults nothing in. */
#pragma once

#include "common/sys/maps.h"

/* Sets each of `nodes` to a node id, or to NO_NODE if the page is not resident or not ours to see.
 */
void page_nodes_query(const struct event *task, size_t count, void **pages, int *nodes);
/* The one node that holds all of a region, going by a spread of its pages; else NO_NODE. */
int page_nodes_of_region(const struct event *task, struct region *region);
