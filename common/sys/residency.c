#include "common/sys/residency.h"

#include "common/sys/numa_maps.h"
#include "common/sys/page_nodes.h"
#include "common/sys/status.h"
#include "common/util/intmap.h"

#define BATCH 512
#define RUNS_LIMIT 4096
/* With fewer resident pages among those asked for, their number is a guess. */
#define FEWEST_FOUND 32

static void add(struct residency *residency, uint64_t start, uint64_t end, int node)
{
	if (node >= 0)
		node_bytes_add(&residency->bytes, (unsigned long)node, end - start);
	if (residency->runs.count == RUNS_LIMIT && vec_last(&residency->runs)->node != node)
		vec_last(&residency->runs)->node = MIXED_NODES;
	if (residency->runs.count == RUNS_LIMIT ||
	    (residency->runs.count && vec_last(&residency->runs)->node == node))
		vec_last(&residency->runs)->end = end;
	else
		vec_add(&residency->runs, (struct page_run){ start, end, node });
}

void residency_read(struct residency *residency, const char *root, int pid, uint64_t start,
		    uint64_t end, uint64_t most_pages, const struct physmap *physmap)
{
	const uint64_t step = howmany((end - start) / page_bytes(), most_pages) * page_bytes();

	*residency = (struct residency){ .known = step, .exact = step == page_bytes() };
	for (uint64_t at = start; residency->known && at < end;) {
		const size_t count = MIN(howmany(end - at, step), BATCH);
		void *pages[BATCH];
		int nodes[BATCH];

		/* At uneven places, because even ones can all be on one node of an interleave. */
		for (size_t i = 0; i < count; i++) {
			const uint64_t from = at + i * step;

			pages[i] = (void *)(from +
					    hash_mix(hash_mix(0, from), 0) % MIN(step, end - from));
		}
		residency->known = page_nodes_query(root, pid, physmap, count, pages, nodes) == 0;
		for (size_t i = 0; residency->known && i < count; i++, at += step) {
			residency->known = nodes[i] != UNKNOWN_NODE;
			add(residency, at, MIN(at + step, end), nodes[i]);
		}
	}
}

/* Returns whether the process has a mapping that starts there. */
static bool read_exactly(struct residency *residency, const char *root, int pid, uint64_t start)
{
	AUTO_FREE char *text = numa_maps_read(root, pid);
	struct numa_mapping mapping;
	bool found = false;

	for (char *rest = text, *line; !found && (line = strsep(&rest, "\n"));) {
		found = numa_maps_parse(&mapping, line) && mapping.start == start;
		if (found)
			node_bytes_merge(&residency->bytes, &mapping.resident);
		numa_mapping_free(&mapping);
	}
	return found;
}

void residency_settle(struct residency *residency, const char *root, int pid, uint64_t most_pages,
		      uint64_t most_bytes)
{
	struct task_status status;
	uint64_t start, size;

	if (!residency->known || residency->exact)
		return;
	start = residency->runs.items[0].start;
	size = vec_last(&residency->runs)->end - start;
	if (node_bytes_total(&residency->bytes) >= size / most_pages * FEWEST_FOUND)
		return;
	node_bytes_free(&residency->bytes);
	residency->known = residency->exact = status_read(&status, root, pid) &&
					      status.resident_bytes <= most_bytes &&
					      read_exactly(residency, root, pid, start);
	status_free(&status);
}

void residency_free(struct residency *residency)
{
	vec_free(&residency->runs);
	node_bytes_free(&residency->bytes);
}
