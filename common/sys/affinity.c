#include "common/sys/affinity.h"

#include <errno.h>
#include <sched.h>

/* The largest NR_CPUS that Linux can be built with. */
#define MOST_CPUS 8192

void affinity_get(int tid, struct idset *cpus)
{
	unsigned long mask[MOST_CPUS / 8 / sizeof(long)];

	if (sched_getaffinity(tid, sizeof(mask), (cpu_set_t *)mask))
		return;
	for (size_t word = 0; word < ARRAY_SIZE(mask); word++)
		for (unsigned long bits = mask[word]; bits; bits &= bits - 1)
			idset_add(cpus, (int)(word * 8 * sizeof(long)) + __builtin_ctzl(bits));
}

int affinity_set(int tid, const struct idset *cpus)
{
	cpu_set_t mask[MOST_CPUS / CPU_SETSIZE] = { 0 };

	if (cpus)
		idset_each(cpu, cpus)
			CPU_SET_S((size_t)cpu, sizeof(mask), mask);
	else
		memset(mask, 0xff, sizeof(mask));
	return sched_setaffinity(tid, sizeof(mask), mask) ? -errno : 0;
}

int affinity_pin(const struct idset *cpus, const struct idset *allowed)
{
	AUTO_FREE struct idset both = { 0 };

	idset_merge(&both, cpus);
	idset_filter(&both, allowed, true);
	return affinity_set(0, &both);
}
