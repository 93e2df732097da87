#include "place.h"

#include <err.h>
#include <limits.h>
#include <numa.h>
#include <numaif.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define HUGE_PAGE ((size_t)2 << 20)

void place_process(int node)
{
	struct bitmask *on_node = numa_allocate_cpumask();
	struct bitmask *both = numa_allocate_cpumask();

	if (numa_node_to_cpus(node, on_node) < 0 || numa_sched_getaffinity(0, both) < 0)
		errx(EXIT_FAILURE, "cannot find the CPUs of node %d", node);
	for (unsigned int cpu = 0; cpu < both->size; cpu++) {
		if (!numa_bitmask_isbitset(on_node, cpu))
			numa_bitmask_clearbit(both, cpu);
	}
	if (numa_sched_setaffinity(0, numa_bitmask_weight(both) ? both : on_node) < 0)
		err(EXIT_FAILURE, "cannot run on node %d", node);
	numa_free_cpumask(both);
	numa_free_cpumask(on_node);
}

int place_local_node(int node)
{
	int nearest = node;
	int shortest = INT_MAX;

	for (int other = 0; other <= numa_max_node(); other++) {
		if (numa_node_size64(other, NULL) > 0 && numa_distance(node, other) < shortest) {
			shortest = numa_distance(node, other);
			nearest = other;
		}
	}
	return nearest;
}

/* Inaccessible pages on both sides keep the kernel from merging the mapping with a neighbour. */
static char *map_guarded(size_t size)
{
	char *area =
		mmap(NULL, size + 2 * HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (area == MAP_FAILED)
		return NULL;

	char *base = area + (HUGE_PAGE - (uintptr_t)area % HUGE_PAGE);

	return mprotect(base, size, PROT_READ | PROT_WRITE) ? NULL : base;
}

struct buffer place_buffer(int node, size_t size, bool huge_pages)
{
	const unsigned long nodes = 1UL << node;
	char *base = map_guarded(size);

	if (!base)
		err(EXIT_FAILURE, "cannot map %zu bytes", size);
	if (mbind(base, size, MPOL_BIND, &nodes, CHAR_BIT * sizeof(nodes) + 1, 0))
		err(EXIT_FAILURE, "cannot place a buffer on node %d", node);
	/* A kernel without huge pages refuses either advice, which only matters to one of them. */
	if (madvise(base, size, huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE) && huge_pages)
		err(EXIT_FAILURE, "cannot ask for huge pages");
	memset(base, 1, size);
	return (struct buffer){ .base = base, .size = size, .node = node };
}
