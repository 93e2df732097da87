#include "common/sys/cpuload.h"

#include "common/util/clock.h"
#include "common/util/file.h"
#include "common/util/idset.h"

#include <math.h>
#include <unistd.h>

enum { FIELD_IDLE = 3, FIELD_IOWAIT = 4, FIELD_STEAL = 7 };

/* Idle time is measured exactly, where user and system time are only sampled at each tick. */
void cpuload_read(struct cpuload *load, const char *root)
{
	AUTO_FREE char *text = file_read("%s/proc/stat", root);
	const uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK), now = clock_now();

	load->cpus.count = 0;
	for (char *at = text; at && (at = strstr(at, "\ncpu"));) {
		const size_t cpu = strtoul(at + 4, &at, 10);
		uint64_t ticks = 0;

		for (int field = 0; field <= FIELD_STEAL; field++) {
			const uint64_t value = strtoull(at, &at, 10);

			if (field == FIELD_IDLE || field == FIELD_IOWAIT || field == FIELD_STEAL)
				ticks += value;
		}
		if (cpu >= IDSET_LIMIT)
			break;
		vec_extend(&load->cpus, cpu + 1);
		load->cpus.items[cpu] = (struct cpu_rest){ now, ticks * tick_ns };
	}
}

struct cpu_rest cpuload_get(const struct cpuload *load, int cpu)
{
	return (size_t)cpu < load->cpus.count ? load->cpus.items[cpu] : (struct cpu_rest){ 0 };
}

uint64_t cpuload_span_ns(struct cpu_rest from, struct cpu_rest to)
{
	return from.read_at && to.read_at ? to.read_at - from.read_at : 0;
}

uint64_t cpuload_busy_ns(struct cpu_rest from, struct cpu_rest to)
{
	const uint64_t span = cpuload_span_ns(from, to);

	return span - MIN(span, to.ns - MIN(from.ns, to.ns));
}

double cpuload_reported_clock(const char *root)
{
	AUTO_FREE char *text = file_read("%s/proc/cpuinfo", root);
	double highest = 0;

	for (const char *at = text; (at = file_field(at, "cpu MHz"));)
		highest = fmax(highest, strtod(at, NULL));
	return highest * 1e6;
}
