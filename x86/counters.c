#include "x86/counters.h"

#include "common/util/file.h"
#include "x86/intel.h"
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

struct event_plan counters_raw(const char *name, uint64_t config)
{
	return counter(name, PERF_TYPE_RAW, config, 20011, 2e8);
}

/* On a hybrid processor a generic event names its PMU in the upper half of its config. */
static void plan_generic(struct plan *plan, enum measure measure, const char *name, uint64_t id,
			 uint64_t min_period, const struct core_pmus *pmus)
{
	struct event_plan *event = &plan->events[measure];

	*event = counter(name, PERF_TYPE_HARDWARE, id, min_period, 3e9);
	if (pmus->other.name) {
		event->attr.config |= (uint64_t)pmu_type(&pmus->main) << 32;
		event->other = (struct event_code){ PERF_TYPE_HARDWARE,
						    id | (uint64_t)pmu_type(&pmus->other) << 32 };
	}
}

bool counters_have_cpus(const struct pmu *pmu)
{
	AUTO_FREE char *cpus = pmu_read(pmu, "cpus");

	return cpus && *cpus;
}

struct core_pmus counters_find_pmus(const char *root)
{
	const struct pmu plain = { root, "cpu" }, big = { root, "cpu_core" },
			 small = { root, "cpu_atom" };

	if (pmu_type(&big) >= 0)
		return (struct core_pmus){ big,
					   counters_have_cpus(&small) ? small : (struct pmu){ 0 } };
	return (struct core_pmus){ pmu_type(&plain) >= 0 ? plain : (struct pmu){ 0 } };
}

/*
 * Where KVM hands the core PMU to its guests, none can start while an event would count in them.
 * Elsewhere their work is worth counting. IBS is another PMU, and refuses this bit.
 */
static void leave_guests_alone(const struct machine *machine, struct plan *plan)
{
	AUTO_FREE char *mediated =
		file_read("%s/sys/module/kvm_%s/parameters/enable_mediated_pmu", machine->root,
			  machine->cpu.vendor == VENDOR_INTEL ? "intel" : "amd");

	if (!mediated || *mediated != 'Y')
		return;
	for (int measure = 0; measure < MEASURE_TICKS; measure++) {
		struct perf_event_attr *attr = &plan->events[measure].attr;

		attr->exclude_guest = measure != MEASURE_MEMORY || attr->precise_ip;
	}
	if (!*plan->origin.retuned)
		strcpy(plan->origin.retuned,
		       "KVM gives the core counters to its guests, so their work is not counted.");
}

void counters_plan(const struct machine *machine, const struct event_settings *settings,
		   struct plan *plan)
{
	const struct core_pmus pmus = counters_find_pmus(machine->root);
	AUTO_FREE char *others = pmus.other.name ? pmu_read(&pmus.other, "cpus") : NULL;

	if (!pmus.main.name)
		return;
	snprintf(plan->other_cpus, sizeof(plan->other_cpus), "%s", others ? others : "");
	plan_generic(plan, MEASURE_CYCLES, "cycles", PERF_COUNT_HW_CPU_CYCLES, 1000003, &pmus);
	plan_generic(plan, MEASURE_INSTRUCTIONS, "instructions", PERF_COUNT_HW_INSTRUCTIONS, 200003,
		     &pmus);
	zen_plan_counters(machine, settings, plan);
	intel_plan_counters(machine, plan);
	leave_guests_alone(machine, plan);
}
