#include "x86/counters.h"

#include "common/os/pmu.h"
#include "x86/zen.h"

/* Older kernels split a longer period over several interrupts. */
#define MAX_PERIOD ((UINT64_C(1) << 31) - 1)

static struct event_plan counter(const char *name, uint32_t type, uint64_t config,
				 uint64_t min_period, double peak_rate)
{
	return (struct event_plan){
		.name = name,
		.attr = { .type = type, .config = config },
		.min_period = min_period,
		.max_period = MAX_PERIOD,
		.period_step = 1,
		.peak_rate = peak_rate,
	};
}

struct event_plan counters_fills(const char *name, uint64_t config)
{
	return counter(name, PERF_TYPE_RAW, config, 20011, 2e8);
}

void counters_plan(const struct cpu_id *cpu, const char *root, struct plan *plan)
{
	if (pmu_type(&(struct pmu){ root, "cpu" }) < 0)
		return;
	plan->events[MEASURE_CYCLES] =
		counter("cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 1000003, 3e9);
	plan->events[MEASURE_INSTRUCTIONS] = counter("instructions", PERF_TYPE_HARDWARE,
						     PERF_COUNT_HW_INSTRUCTIONS, 200003, 3e9);
	zen_plan_fills(cpu, plan);
}
