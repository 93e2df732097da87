#include "common/sys/page_nodes.h"

#include "common/util/clock.h"
#include "common/util/intmap.h"

#include <numaif.h>

#define QUERIED_PAGES 64
#define ANSWER_LIFE_NS NS_PER_S

void page_nodes_query(const struct event *task, size_t count, void **pages, int *nodes)
{
	/* The thread may have ended, and so may the leader. */
	const bool failed = count && move_pages(task->tid, count, pages, NULL, nodes, 0) &&
			    move_pages(task->pid, count, pages, NULL, nodes, 0);

	for (size_t i = 0; i < count; i++)
		if (failed || nodes[i] < 0)
			nodes[i] = NO_NODE;
}

int page_nodes_of_region(const struct event *task, struct region *region)
{
	const uint64_t stride = (region->mapping.end - region->mapping.start) / QUERIED_PAGES;
	void *pages[QUERIED_PAGES];
	int nodes[QUERIED_PAGES];

	if (region->queried_at && task->time < region->queried_at + ANSWER_LIFE_NS)
		return region->node;

	/* Uneven steps, because even ones can land on the same node of an interleaved mapping. */
	for (size_t i = 0; i < QUERIED_PAGES; i++)
		pages[i] = (void *)(region->mapping.start + i * stride +
				    hash_mix(task->time, i) % MAX(stride, 1));
	page_nodes_query(task, QUERIED_PAGES, pages, nodes);
	region->queried_at = task->time;
	region->node = NO_NODE;
	for (size_t i = 0; i < QUERIED_PAGES; i++) {
		if (nodes[i] == NO_NODE)
			continue;
		if (region->node != NO_NODE && region->node != nodes[i])
			return region->node = NO_NODE;
		region->node = nodes[i];
	}
	return region->node;
}
