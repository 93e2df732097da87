#include "common/os/placement.h"

#include "common/util/clock.h"
#include "common/util/intmap.h"

#include <numaif.h>

#define SURVEY_PAGES 64
#define SURVEY_LIFE_NS NS_PER_S

void placement_query(const struct event *task, size_t count, void **pages, int *nodes)
{
	/* The thread may have ended, and so may the leader. */
	const bool failed = count && move_pages(task->tid, count, pages, NULL, nodes, 0) &&
			    move_pages(task->pid, count, pages, NULL, nodes, 0);

	for (size_t i = 0; i < count; i++)
		if (failed || nodes[i] < 0)
			nodes[i] = NO_NODE;
}

int placement_of_region(const struct event *task, struct region *region)
{
	const uint64_t stride = (region->mapping.end - region->mapping.start) / SURVEY_PAGES;
	void *pages[SURVEY_PAGES];
	int nodes[SURVEY_PAGES];

	if (region->surveyed_at && task->time < region->surveyed_at + SURVEY_LIFE_NS)
		return region->node;

	/* Uneven steps, because even ones can land on the same node of an interleaved mapping. */
	for (size_t i = 0; i < SURVEY_PAGES; i++)
		pages[i] = (void *)(region->mapping.start + i * stride +
				    hash_mix(task->time, i) % MAX(stride, 1));
	placement_query(task, SURVEY_PAGES, pages, nodes);
	region->surveyed_at = task->time;
	region->node = NO_NODE;
	for (size_t i = 0; i < SURVEY_PAGES; i++) {
		if (nodes[i] == NO_NODE)
			continue;
		if (region->node != NO_NODE && region->node != nodes[i])
			return region->node = NO_NODE;
		region->node = nodes[i];
	}
	return region->node;
}
