#include "x86/uncore.h"

#include "common/sys/pmu.h"
#include "x86/zen.h"

#define LINE_BYTES 64
#define HBM_BURST_BYTES 32

#define CAS_COUNT 0x05
#define CAS_COUNT_SUBCHANNEL_1 0x06

/* A counter by the values of two of its PMU's fields. */
struct unit_code {
	uint64_t event;
	const char *field;
	uint64_t value;
	enum direction direction;
};

/* On each CPU that stands for a socket or a die. Returns false if there is none. */
static bool add_attr(struct traffic_plan *plan, const struct pmu *pmu,
		     const struct perf_event_attr *attr, enum direction direction)
{
	AUTO_FREE char *list = pmu_read(pmu, "cpumask");
	const size_t before = plan->counters.count;
	AUTO_FREE struct idset cpus = { 0 };

	idset_parse_list(&cpus, list ? list : "");
	idset_each(cpu, &cpus)
		vec_add(&plan->counters, (struct traffic_counter){ attr->type, attr->config, cpu,
								   direction, LINE_BYTES });
	return plan->counters.count > before;
}

/* Returns false if the kernel's format is too narrow for it, as it is for a newer processor. */
static bool add_code(struct traffic_plan *plan, const struct pmu *pmu, struct unit_code code)
{
	struct perf_event_attr attr = { .type = (uint32_t)pmu_type(pmu) };

	if (pmu_set(pmu, &attr, "event", code.event) || pmu_set(pmu, &attr, code.field, code.value))
		return false;
	return add_attr(plan, pmu, &attr, code.direction);
}

static bool add_named(struct traffic_plan *plan, const struct pmu *pmu, const char *suffix)
{
	for (enum direction direction = DIRECTION_READ; direction <= DIRECTION_WRITE; direction++) {
		AUTO_FREE char *name = xasprintf(
			"cas_count_%s%s", direction == DIRECTION_READ ? "read" : "write", suffix);
		struct perf_event_attr attr = { 0 };

		if (pmu_set_event(pmu, &attr, name) || !add_attr(plan, pmu, &attr, direction))
			return false;
	}
	return true;
}

/* Intel's read and write commands, from Sapphire Rapids on. */
static bool add_cas(struct traffic_plan *plan, const struct pmu *pmu, uint64_t event)
{
	return add_code(plan, pmu, (struct unit_code){ event, "umask", 0xcf, DIRECTION_READ }) &&
	       add_code(plan, pmu, (struct unit_code){ event, "umask", 0xf0, DIRECTION_WRITE });
}

static bool add_umc(struct traffic_plan *plan, const struct pmu *pmu, const struct cpu_id *cpu)
{
	(void)cpu;
	return add_code(plan, pmu, (struct unit_code){ 0x0a, "rdwrmask", 1, DIRECTION_READ }) &&
	       add_code(plan, pmu, (struct unit_code){ 0x0a, "rdwrmask", 2, DIRECTION_WRITE });
}

static bool add_imc(struct traffic_plan *plan, const struct pmu *pmu, const struct cpu_id *cpu)
{
	static const uint8_t one_channel[] = { 143, 207 }; /* Sapphire and Emerald Rapids */
	/* Granite Rapids, Sierra Forest, Grand Ridge and Clearwater Forest */
	static const uint8_t two_subchannels[] = { 173, 174, 175, 182, 221 };

	/* Here many kernels give the name cas_count_read to the first subchannel alone. */
	if (cpu_is_intel_model(cpu, two_subchannels, sizeof(two_subchannels)))
		return add_cas(plan, pmu, CAS_COUNT) && add_cas(plan, pmu, CAS_COUNT_SUBCHANNEL_1);
	/* Linux 6.1 has no names for these events. */
	if (cpu_is_intel_model(cpu, one_channel, sizeof(one_channel)))
		return add_cas(plan, pmu, CAS_COUNT);
	return add_named(plan, pmu, "") ||
	       (add_named(plan, pmu, "_sch0") && add_named(plan, pmu, "_sch1"));
}

static bool add_hbm_channel(struct traffic_plan *plan, const struct pmu *pmu,
			    const struct cpu_id *cpu)
{
	(void)cpu;
	return add_cas(plan, pmu, CAS_COUNT);
}

/* For the PMUs of which each controller has one. Returns whether every one of them was planned. */
static bool add_each(struct traffic_plan *plan, const struct machine *machine, const char *family,
		     bool (*add)(struct traffic_plan *, const struct pmu *, const struct cpu_id *))
{
	AUTO_FREE char *prefix = xasprintf("%s_", family);
	AUTO_FREE struct numbers units = { 0 };
	bool whole;

	pmu_list(&units, machine->root, prefix);
	whole = units.list.count;
	vec_each(unit, &units.list) {
		AUTO_FREE char *name = xasprintf("%s%ld", prefix, *unit);

		whole = whole && add(plan, &(struct pmu){ machine->root, name }, &machine->cpu);
	}
	if (whole)
		plan->pmu = family;
	else
		plan->counters.count = 0;
	return whole;
}

static bool has_units(const struct machine *machine, const char *family)
{
	AUTO_FREE char *prefix = xasprintf("%s_", family);
	AUTO_FREE struct numbers units = { 0 };

	pmu_list(&units, machine->root, prefix);
	return units.list.count;
}

/* The PMUs of Xeon Max's high-bandwidth memory, or NULL. Linux 6.1 knows them only by number. */
static const char *find_hbm(const struct machine *machine)
{
	static const uint8_t xeon_max[] = { 143 };

	if (!cpu_is_intel_model(&machine->cpu, xeon_max, sizeof(xeon_max)))
		return NULL;
	if (has_units(machine, "uncore_hbm"))
		return "uncore_hbm";
	return has_units(machine, "uncore_type_14") ? "uncore_type_14" : NULL;
}

/* The machine may have no DDR at all. If it has, one kind alone would give too low a figure. */
static void add_hbm_and_ddr(struct traffic_plan *plan, const struct machine *machine,
			    const char *hbm)
{
	const bool flat_mode = machine_has_cpuless_memory(machine);

	if (!add_each(plan, machine, hbm, add_hbm_channel))
		return;
	vec_each(counter, &plan->counters) {
		counter->bytes = HBM_BURST_BYTES;
		counter->for_other_nodes = flat_mode;
	}
	if (has_units(machine, "uncore_imc"))
		plan->pmu = add_each(plan, machine, "uncore_imc", add_imc) ? "uncore_imc and HBM"
									   : NULL;
}

/* The data fabric has an event for each channel. Zen 4 divides it by the socket that asked. */
static void add_fabric(struct traffic_plan *plan, const struct machine *machine)
{
	static const struct fabric {
		int first, last; /* Generations. */
		uint64_t event, channels;
		struct {
			uint64_t mask;
			enum direction direction;
		} masks[5];
	} fabrics[] = {
		{ 1, 3, 0x07, 8, { { 0x38, DIRECTION_BOTH } } },
		{ 4,
		  4,
		  0x1f,
		  12,
		  { { 0x7fe },
		    { 0xbfe },
		    { 0x7ff, DIRECTION_WRITE },
		    { 0xbff, DIRECTION_WRITE } } },
		{ 5, 5, 0x1f, 12, { { 0xffe }, { 0xfff, DIRECTION_WRITE } } },
	};
	const int generation =
		machine->cpu.vendor == VENDOR_AMD ? zen_generation(&machine->cpu) : 0;
	const struct pmu pmu = { machine->root, "amd_df" };
	bool whole = true;

	for (const struct fabric *fabric = fabrics; fabric < fabrics + ARRAY_SIZE(fabrics);
	     fabric++) {
		if (generation < fabric->first || generation > fabric->last)
			continue;
		for (uint64_t channel = 0; channel < fabric->channels; channel++)
			for (size_t i = 0; fabric->masks[i].mask; i++)
				whole = whole &&
					add_code(plan, &pmu,
						 (struct unit_code){ fabric->event + 0x40 * channel,
								     "umask", fabric->masks[i].mask,
								     fabric->masks[i].direction });
	}
	if (whole && plan->counters.count)
		plan->pmu = "amd_df";
	else
		plan->counters.count = 0;
}

void uncore_plan(const char *root, struct traffic_plan *plan)
{
	const struct machine machine = { root, cpu_identify(root) };
	const char *hbm = find_hbm(&machine);

	if (hbm)
		add_hbm_and_ddr(plan, &machine, hbm);
	else if (!add_each(plan, &machine, "amd_umc", add_umc) &&
		 !add_each(plan, &machine, "uncore_imc", add_imc))
		add_fabric(plan, &machine);
}
