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

int affinity_pin(const struct idset *cpus, const struct idset *allowed)
{
	cpu_set_t mask[MOST_CPUS / CPU_SETSIZE] = { 0 };

	idset_each(cpu, cpus)
		if (idset_has(allowed, cpu))
			CPU_SET_S((size_t)cpu, sizeof(mask), mask);
	return sched_setaffinity(0, sizeof(mask), mask) ? -errno : 0;
}
