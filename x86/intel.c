#include "x86/intel.h"

#include "x86/controls.h"
#include "x86/counters.h"

#include <errno.h>

/* No load from memory is this fast, so it skews nothing, and it spares most cache hits. */
#define DEFAULT_LDLAT 64
/*
 * Level 2 gives the load's own IP. Level 3 adds nothing that we use, and from Golden Cove on it
 * needs counter 0, which cannot count this event.
 */
#define PRECISE_LEVEL 2

#define NODE_READ_MISSES                                               \
	(PERF_COUNT_HW_CACHE_NODE | PERF_COUNT_HW_CACHE_OP_READ << 8 | \
	 PERF_COUNT_HW_CACHE_RESULT_MISS << 16)

/* Off-core response masks: demand data reads, by the DRAM that served them. */
#define READS_FROM_OWN_CLUSTER 0x104000001
#define READS_FROM_OTHER_CLUSTER 0x708000001
#define READS_FROM_OTHER_SOCKET 0x730000001

/* The kernel refuses shorter periods on Nehalem and Haswell, because of their errata. */
static uint64_t least_period(const struct cpu_id *cpu)
{
	static const uint8_t limited[] = { 26, 30, 46, 60, 63, 69, 70 };

	return cpu_is_intel_model(cpu, limited, sizeof(limited)) ? 32 : 1;
}

static int explain_absence(const struct machine *machine, struct error *error)
{
	if (machine->cpu.vendor != VENDOR_INTEL)
		return error_blame(error_set(error, ENODEV, "PEBS exists only on Intel processors"),
				   error, "vendor", NULL);
	if (machine->cpu.in_guest)
		return error_blame(
			error_set(error, ENODEV,
				  "the hypervisor does not pass PEBS to this virtual machine"),
			error, "hypervisor", NULL);
	return error_blame(
		error_set(error, ENODEV, "the kernel offers no mem-loads event for this processor"),
		error, "kernel", "use a newer one");
}

/* `least_latency` 0 keeps the one in sysfs, which lets every load through. */
static int read_code(const struct pmu *pmu, uint32_t least_latency, struct event_code *code)
{
	struct perf_event_attr loads = { 0 }, leader = { 0 };
	int status = pmu->name ? pmu_set_event(pmu, &loads, "mem-loads") : -ENOENT;

	if (status == 0 && least_latency)
		status = pmu_set(pmu, &loads, "ldlat", least_latency);
	/* Where this event exists, a load has no data source unless it leads the group. */
	if (status == 0)
		pmu_set_event(pmu, &leader, "mem-loads-aux");
	*code = (struct event_code){ loads.type, loads.config, loads.config1, leader.config };
	return status;
}

static void describe_filter(const struct event_settings *settings, uint32_t least,
			    struct origin *origin)
{
	if (!settings->least_latency)
		origin->abilities |= CAN_FILTER;
	if (least)
		snprintf(origin->filter, sizeof(origin->filter), "loads slower than %u cycles",
			 least);
	else
		strcpy(origin->retuned, "For this view, cache hits are sampled too, so fewer "
					"samples reach memory.");
	if (least > DEFAULT_LDLAT)
		strcpy(origin->bias, LDLAT_BIAS);
}

int intel_plan_pebs(const struct machine *machine, const struct event_settings *settings,
		    struct plan *plan, struct error *error)
{
	const struct core_pmus pmus = counters_find_pmus(machine->root);
	const uint32_t usual = settings->extras.every_level ? 0 : DEFAULT_LDLAT;
	const uint32_t least = settings->least_latency ? settings->least_latency : usual;
	struct event_plan *event = &plan->events[MEASURE_MEMORY];
	struct event_code code, other = { 0 };
	int status;

	/* A plan has codes for two PMUs, and neither would open on the CPUs of a third. */
	if (counters_have_cpus(&(struct pmu){ machine->root, "cpu_lowpower" }))
		return error_blame(
			error_set(error, ENODEV, "numatop cannot sample three kinds of core"),
			error, "processor", NULL);
	if (read_code(&pmus.main, least, &code) ||
	    (pmus.other.name && read_code(&pmus.other, least, &other)))
		return explain_absence(machine, error);
	/* The hardware tracks only some loads, so a period is no number of accesses. */
	plan->origin = (struct origin){ .source = "pebs",
					.measures = "loads served by memory",
					.abilities = CAN_TELL_LEVEL };
	*event = (struct event_plan){
		.name = "mem-loads",
		.attr = { .type = code.type,
			  .config = code.config,
			  .config1 = code.config1,
			  .precise_ip = PRECISE_LEVEL,
			  .sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT_STRUCT |
					 PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_PHYS_ADDR },
		.leader = code.leader,
		.other = other,
		.min_period = 101,
		.max_period = INT32_MAX,
		.period_step = 1,
		.peak_rate = 5e7,
		.first_rate = least ? 2e6 : 0,
	};
	plan->origin.misses_guests =
		file_number(0, "%s/sys/module/kvm_intel/refcnt", machine->root) > 0;
	describe_filter(settings, least, &plan->origin);
	controls_set_modes(settings, plan);
	status = controls_check(settings, CONTROL_LDLAT | CONTROL_SWFILT | CONTROL_PERIOD, error);
	return status ? status
		      : controls_set_period(settings, event, least_period(&machine->cpu), error);
}

/*
 * Retired loads count another cluster of the socket as local. The two off-core response events
 * tell them apart, on the processors whose masks are known. The others get no RMA and LMA.
 */
static void plan_cluster_counters(const struct cpu_id *cpu, struct plan *plan)
{
	static const uint8_t ice_lake[] = { 106, 108 }, sapphire_rapids[] = { 143, 207 };
	const bool early = cpu_is_intel_model(cpu, ice_lake, sizeof(ice_lake));

	if (!early && !cpu_is_intel_model(cpu, sapphire_rapids, sizeof(sapphire_rapids)))
		return;
	plan->events[MEASURE_LMA] = counters_raw("local DRAM reads", early ? 0x01b7 : 0x012a);
	plan->events[MEASURE_LMA].attr.config1 = READS_FROM_OWN_CLUSTER;
	plan->events[MEASURE_RMA] = counters_raw("remote DRAM reads", early ? 0x01bb : 0x012b);
	plan->events[MEASURE_RMA].attr.config1 = READS_FROM_OTHER_CLUSTER | READS_FROM_OTHER_SOCKET;
	strcpy(plan->origin.fills, "demand");
}

void intel_plan_counters(const struct machine *machine, struct plan *plan)
{
	/* Retired loads by where they were served; 0 where there is no code that is known to do. */
	static const struct {
		uint8_t models[8];
		uint64_t local, remote;
		bool generic; /* Only the kernel's own event: its twin for local counts remote too.
			       */
	} generations[] = {
		{ { 26, 46, 44, 47, 45, 62 }, .generic = true }, /* Nehalem to Ivy Bridge */
		{ { 63, 79 }, 0x01d3, 0x04d3 },			 /* Haswell, Broadwell */
		{ { 85, 106, 108, 143, 207, 173, 174 },
		  0x01d3,
		  0x02d3 },			  /* Skylake to Granite Rapids */
		{ { 175, 221 }, 0x01d3, 0x02d3 }, /* Sierra Forest, Clearwater Forest */
	};

	if (machine_has_split_socket(machine)) {
		plan_cluster_counters(&machine->cpu, plan);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(generations); i++) {
		if (!cpu_is_intel_model(&machine->cpu, generations[i].models,
					sizeof(generations[i].models)))
			continue;
		if (generations[i].local)
			plan->events[MEASURE_LMA] =
				counters_raw("local DRAM loads", generations[i].local);
		if (generations[i].remote || generations[i].generic)
			plan->events[MEASURE_RMA] =
				counters_raw("remote DRAM loads", generations[i].remote);
		if (generations[i].generic) {
			plan->events[MEASURE_RMA].attr.type = PERF_TYPE_HW_CACHE;
			plan->events[MEASURE_RMA].attr.config = NODE_READ_MISSES;
		}
		strcpy(plan->origin.fills, "load");
	}
}
