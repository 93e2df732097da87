#include "common/sys/residency.h"

#include "common/util/intmap.h"
#include "common/util/pagesize.h"

#include <numaif.h>

#define BATCH 512
#define RUNS_LIMIT 4096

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

void residency_read(struct residency *residency, int pid, uint64_t start, uint64_t end,
		    uint64_t most_pages)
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
		residency->known = move_pages(pid, count, pages, NULL, nodes, 0) == 0;
		for (size_t i = 0; residency->known && i < count; i++, at += step)
			add(residency, at, MIN(at + step, end), MAX(nodes[i], NO_NODE));
	}
}

void residency_free(struct residency *residency)
{
	vec_free(&residency->runs);
	node_bytes_free(&residency->bytes);
}
