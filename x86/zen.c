#include "x86/zen.h"

#include "common/os/pmu.h"
#include "x86/counters.h"

#include <errno.h>

/* Every kernel accepts a multiple of 16 from 144 up. The 27-bit counter holds no more than this. */
#define IBS_PERIOD_STEP 16
#define IBS_MAX_PERIOD 134217712
/*
 * The filter makes samples rare, and the period follows them down. This floor bounds the burst
 * of interrupts when the program then starts to miss.
 */
#define IBS_MIN_PERIOD 32768
#define IBS_PEAK_OPS 4e9

#define DEMAND_FILLS 0x43
#define ANY_FILLS 0x44
#define FILL_LOCAL_DRAM 0x0800
#define FILL_REMOTE_DRAM 0x4000

int zen_generation(const struct cpu_id *cpu)
{
	const int row = cpu->model >> 4;

	if (cpu->vendor == VENDOR_HYGON)
		return cpu->family == 0x18;
	if (cpu->vendor != VENDOR_AMD)
		return 0;
	switch (cpu->family) {
	case 0x17:
		return row <= 2 ? 1 : 2;
	case 0x19:
		return row == 0 || row == 2 || row == 4 || row == 5 ? 3 : 4;
	case 0x1a:
		return row <= 2 || row == 4 || row == 6 || row == 7 ? 5 : 6;
	default:
		return 0;
	}
}

static int explain_absence(const struct cpu_id *cpu, struct error *error)
{
	if (cpu->vendor != VENDOR_AMD && cpu->vendor != VENDOR_HYGON)
		return error_set(error, ENODEV, "IBS exists only on AMD processors");
	if (cpu->in_guest)
		return error_set(error, ENODEV,
				 "the hypervisor does not pass IBS to this virtual machine");
	return error_set(error, ENODEV,
			 "there is no ibs_op PMU: enable IBS in the firmware (BIOS) settings");
}

int zen_plan_ibs(const struct cpu_id *cpu, const char *root, const struct wishes *wishes,
		 struct plan *plan, struct error *error)
{
	struct event_plan *event = &plan->events[MEASURE_MEMORY];
	const struct pmu pmu = { root, "ibs_op" };
	const int type = pmu_type(&pmu);

	if (type < 0)
		return explain_absence(cpu, error);

	/* No exclude bits and no group: the one form that every kernel opens. */
	*event = (struct event_plan){
		.name = "ibs_op",
		.attr = { .type = (uint32_t)type,
			  .sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT |
					 PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_PHYS_ADDR },
		.min_period = IBS_MIN_PERIOD,
		.max_period = IBS_MAX_PERIOD,
		.period_step = IBS_PERIOD_STEP,
		.peak_rate = IBS_PEAK_OPS,
	};
	plan->origin = (struct origin){ .source = "ibs",
					.measures = "loads served by memory",
					.abilities = CAN_TELL_LEVEL };

	/* Counting cycles would favour slow ops, and a period would be no number of accesses. */
	if (pmu_set(&pmu, &event->attr, "cnt_ctl", 1) == 0)
		plan->origin.abilities |= CAN_SCALE;
	if (pmu_set(&pmu, &event->attr, "l3missonly", !wishes->every_level) != 0)
		return 0;
	plan->origin.abilities |= CAN_FILTER;
	if (wishes->every_level)
		strcpy(plan->origin.retuned, "For the levels, cache hits are sampled too, so fewer "
					     "samples reach memory.");
	else
		strcpy(plan->origin.filter, "L3 misses");
	return 0;
}

void zen_plan_fills(const struct cpu_id *cpu, struct plan *plan)
{
	/* A code that the processor does not know opens all the same, and counts something else. */
	const int generation = zen_generation(cpu);
	const uint64_t fills = generation >= 3 ? ANY_FILLS : DEMAND_FILLS;

	if (!generation)
		return;
	plan->events[MEASURE_RMA] = counters_fills("remote DRAM fills", FILL_REMOTE_DRAM | fills);
	plan->events[MEASURE_LMA] = counters_fills("local DRAM fills", FILL_LOCAL_DRAM | fills);
	strcpy(plan->origin.fills, fills == ANY_FILLS ? "any-fill" : "demand");
}
