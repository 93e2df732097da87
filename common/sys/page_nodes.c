#include "common/sys/page_nodes.h"

#include "common/sys/nodes.h"
#include "common/sys/page.h"
#include "common/util/clock.h"
#include "common/util/file.h"
#include "common/util/intmap.h"

#include <numaif.h>

#define QUERIED_PAGES 64
#define ANSWER_LIFE_NS NS_PER_S

/*
 * From Linux 6.1 to 6.4, move_pages() takes a page that NUMA balancing has marked for an absent
 * one. pagemap knows better, and gives root its frame.
 */
static int find_marked(int pagemap, const struct physmap *physmap, const void *page)
{
	const uint64_t entry = pagemap_word(pagemap, (uintptr_t)page / page_bytes());
	const uint64_t frame = entry & PAGEMAP_FRAME;
	int node;

	if (!(entry & PAGEMAP_PRESENT))
		return NO_NODE;
	node = physmap && frame ? physmap_node(physmap, frame * page_bytes()) : NO_NODE;
	return node == NO_NODE ? UNKNOWN_NODE : node;
}

int page_nodes_query(const char *root, int task, const struct physmap *physmap, size_t count,
		     void **pages, int *nodes)
{
	const int status = *root					    ? -ESRCH
			   : move_pages(task, count, pages, NULL, nodes, 0) ? -errno
									    : 0;
	bool asked = false;
	AUTO_CLOSE int pagemap = -1;

	for (size_t i = 0; i < count; i++) {
		if (!status && nodes[i] == -ENOENT && !asked &&
		    nodes_read_balancing(root) == BALANCING_ON)
			pagemap = pagemap_open(root, task);
		asked |= !status && nodes[i] == -ENOENT;
		if (status)
			nodes[i] = UNKNOWN_NODE;
		else if (nodes[i] == -ENOENT && pagemap >= 0)
			nodes[i] = find_marked(pagemap, physmap, pages[i]);
		else
			nodes[i] = MAX(nodes[i], NO_NODE);
	}
	return status;
}

int page_nodes_of_task(const char *root, const struct event *task, const struct physmap *physmap,
		       size_t count, void **pages, int *nodes)
{
	/* The thread may have ended, and so may the leader. */
	if (page_nodes_query(root, task->tid, physmap, count, pages, nodes) == 0)
		return 0;
	return page_nodes_query(root, task->pid, physmap, count, pages, nodes);
}

int page_nodes_of_region(const char *root, const struct event *task, struct region *region,
			 const struct physmap *physmap)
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
	page_nodes_of_task(root, task, physmap, QUERIED_PAGES, pages, nodes);
	region->queried_at = task->time;
	region->node = NO_NODE;
	for (size_t i = 0; i < QUERIED_PAGES; i++) {
		if (nodes[i] < 0)
			continue;
		if (region->node != NO_NODE && region->node != nodes[i])
			return region->node = NO_NODE;
		region->node = nodes[i];
	}
	return region->node;
}
