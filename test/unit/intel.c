/* PEBS and the counters on each generation of Intel's. */
#include "common/perfdata/recognise.h"
#include "test/unit/builder.h"
#include "test/unit/machines.h"

#include <errno.h>

#define OLD_LOADS "event=0x0b,umask=0x10,ldlat=3\n"
#define LOADS "event=0xcd,umask=0x1,ldlat=3\n"
#define ATOM_LOADS "event=0xd0,umask=0x5,ldlat=3\n"

static struct perf_event_attr pebs_attr(uint32_t type, uint64_t config, uint64_t ldlat)
{
	return (struct perf_event_attr){ .type = type,
					 .config = config,
					 .config1 = ldlat,
					 .precise_ip = 2,
					 .sample_type =
						 ADDRESS_FIELDS | PERF_SAMPLE_WEIGHT_STRUCT };
}

static void start_skylake(void)
{
	machine_bare(INTEL, 6, 85);
	machine_add_core("cpu", TYPE_CPU, LOADS, false);
}

static const struct {
	long model;
	const char *loads;
	uint64_t config, leader, local, remote;
	bool generic;
} generations[] = {
	{ 26, OLD_LOADS, 0x100b, .generic = true },	/* Nehalem */
	{ 44, OLD_LOADS, 0x100b, .generic = true },	/* Westmere */
	{ 45, LOADS, 0x01cd, .generic = true },		/* Sandy Bridge */
	{ 62, LOADS, 0x01cd, .generic = true },		/* Ivy Bridge */
	{ 63, LOADS, 0x01cd, 0, 0x01d3, 0x04d3 },	/* Haswell */
	{ 79, LOADS, 0x01cd, 0, 0x01d3, 0x04d3 },	/* Broadwell */
	{ 85, LOADS, 0x01cd, 0, 0x01d3, 0x02d3 },	/* Skylake */
	{ 106, LOADS, 0x01cd, 0, 0x01d3, 0x02d3 },	/* Ice Lake */
	{ 143, LOADS, 0x01cd, 0x8203, 0x01d3, 0x02d3 }, /* Sapphire Rapids */
	{ 207, LOADS, 0x01cd, 0x8203, 0x01d3, 0x02d3 }, /* Emerald Rapids */
	{ 173, LOADS, 0x01cd, 0, 0x01d3, 0x02d3 },	/* Granite Rapids */
	{ 175, ATOM_LOADS, 0x05d0, 0, 0x01d3, 0x02d3 }, /* Sierra Forest */
	{ 221, ATOM_LOADS, 0x05d0, 0, 0x01d3, 0x02d3 }, /* Clearwater Forest */
	{ 254, LOADS, 0x01cd },				/* Unknown */
};

TEST_EACH(the_default_events_are_exact, generations)
{
	const __auto_type cpu = &generations[_i];
	struct plan plan;

	machine_bare(INTEL, 6, (int)cpu->model);
	machine_add_core("cpu", TYPE_CPU, cpu->loads, cpu->leader);
	plan = machine_plan("pebs", (struct event_settings){ .extras.cache_events = true });
	assert_attr(&plan, MEASURE_MEMORY, 1, pebs_attr(TYPE_CPU, cpu->config, 64));
	ck_assert_uint_eq(pf_event_on(&plan, MEASURE_MEMORY, 1).leader, cpu->leader);
	assert_counter(&plan, MEASURE_LMA, cpu->local);
	if (cpu->generic)
		assert_attr(
			&plan, MEASURE_RMA, 1,
			(struct perf_event_attr){ .type = PERF_TYPE_HW_CACHE, .config = 0x10006 });
	else
		assert_counter(&plan, MEASURE_RMA, cpu->remote);
	for (int measure = MEASURE_CXL_FILLS; measure < MEASURE_COUNT; measure++)
		assert_counter(&plan, measure, 0);
	ck_assert(!(plan.origin.abilities & (CAN_SCALE | CAN_WATCH_CACHES)));
	ck_assert_str_eq(plan.origin.bias, "");
}

TEST(each_kind_of_core_in_a_hybrid_gets_its_own_events)
{
	struct plan plan;

	machine_bare(INTEL, 6, 151);
	machine_add_core("cpu_core", TYPE_CPU, LOADS, true);
	machine_add_core("cpu_atom", TYPE_ATOM, ATOM_LOADS, false);
	tree_put("0-15\n", TREE_PMU "/cpu_core/cpus");
	tree_put("16-23\n", TREE_PMU "/cpu_atom/cpus");
	plan = machine_plan("pebs", (struct event_settings){ .least_latency = 30 });
	assert_attr(&plan, MEASURE_MEMORY, 15, pebs_attr(TYPE_CPU, 0x01cd, 30));
	assert_attr(&plan, MEASURE_MEMORY, 16, pebs_attr(TYPE_ATOM, 0x05d0, 30));
	ck_assert_uint_eq(pf_event_on(&plan, MEASURE_MEMORY, 15).leader, 0x8203);
	ck_assert_uint_eq(pf_event_on(&plan, MEASURE_MEMORY, 16).leader, 0);
	assert_attr(&plan, MEASURE_CYCLES, 0, (struct perf_event_attr){ .config = 0x400000000 });
	assert_attr(&plan, MEASURE_INSTRUCTIONS, 23,
		    (struct perf_event_attr){ .config = 0x800000001 });
	assert_counter(&plan, MEASURE_RMA, 0);

	plan = machine_plan("timer", (struct event_settings){ 0 });
	ck_assert_uint_eq(pf_event_on(&plan, MEASURE_MEMORY, 16).attr.type, PERF_TYPE_SOFTWARE);
}

TEST(the_latency_threshold_follows_the_view_and_the_user)
{
	struct plan plan;

	start_skylake();
	plan = machine_plan("pebs", (struct event_settings){ .extras.every_level = true });
	assert_attr(&plan, MEASURE_MEMORY, 0, pebs_attr(TYPE_CPU, 0x01cd, 3));
	ck_assert(!*plan.origin.filter && !*plan.origin.bias && *plan.origin.retuned);

	plan = machine_plan("pebs", (struct event_settings){ .extras.every_level = true,
							     .least_latency = 300 });
	assert_attr(&plan, MEASURE_MEMORY, 0, pebs_attr(TYPE_CPU, 0x01cd, 300));
	ck_assert_str_eq(plan.origin.filter, "loads slower than 300 cycles");
	ck_assert(*plan.origin.bias && !*plan.origin.retuned);
}

TEST(one_mode_and_a_fixed_period_need_no_more_than_pebs)
{
	struct perf_event_attr wanted = pebs_attr(TYPE_CPU, 0x01cd, 64);
	struct plan plan;

	start_skylake();
	plan = machine_plan("pebs", (struct event_settings){ .modes = MODES_USER, .period = 7 });
	wanted.exclude_kernel = 1;
	assert_attr(&plan, MEASURE_MEMORY, 0, wanted);
	ck_assert(!(plan.origin.abilities & CAN_TELL_MODE));
	ck_assert_uint_eq(plan.events[MEASURE_MEMORY].min_period, 7);
	ck_assert_uint_eq(plan.events[MEASURE_MEMORY].max_period, 7);
}

TEST(what_pebs_lacks_is_an_error)
{
	struct error error;

	start_skylake();
	error = machine_refusal("pebs", (struct event_settings){ .l3_misses_only = TOGGLE_ON },
				ENOTSUP);
	assert_has(error.text, "lacks --l3missonly");
	error = machine_refusal("pebs", (struct event_settings){ .count_ops = TOGGLE_ON }, ENOTSUP);
	assert_has(error.text, "lacks --cnt-ctl");

	machine_bare(INTEL, 6, 173);
	machine_add_core("cpu", TYPE_CPU, NULL, false);
	ck_assert_pstr_eq(machine_refusal("pebs", (struct event_settings){ 0 }, ENODEV).cause,
			  "kernel");
	tree_add_cpuinfo(INTEL, 6, 173, "hypervisor");
	ck_assert_pstr_eq(machine_refusal("pebs", (struct event_settings){ 0 }, ENODEV).cause,
			  "hypervisor");
	machine_zen(AMD, 0x19, 0x11, 0);
	ck_assert_pstr_eq(machine_refusal("pebs", (struct event_settings){ 0 }, ENODEV).cause,
			  "vendor");
}

static const struct {
	uint64_t data_src;
	enum level level;
	bool remote;
} sources[] = {
	{ 0x1a00001042, LEVEL_DRAM },	      /* LOC_RAM, RAM */
	{ 0x3a00002042, LEVEL_DRAM, true },   /* To Broadwell: REM_RAM1, RAM, remote */
	{ 0x2600002042, LEVEL_DRAM, true },   /* The same with the number of L3 */
	{ 0x3a00000042, LEVEL_DRAM, true },   /* From Skylake: RAM, remote */
	{ 0x2600008042, LEVEL_REMOTE_CACHE }, /* To Broadwell: REM_CCE1, L3, remote */
	{ 0x3600000042, LEVEL_REMOTE_CACHE }, /* From Skylake: ANY_CACHE, remote */
};

TEST_EACH(both_weight_forms_and_both_remote_encodings_are_read, sources)
{
	struct perf_event_attr attr;
	struct plan plan;

	start_skylake();
	plan = machine_plan("pebs", (struct event_settings){ 0 });
	attr = pf_attr(&plan.events[MEASURE_MEMORY], (struct pf_where){ 0, -1 }, 101);
	for (int split = 1; split >= 0; split--) {
		union built record;
		struct event event;

		/* The split form has the instruction's and the retire latency above the load's. */
		build_start(&record, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
		build_words(&record, 1, 0x401000, PAIR(7, 8), 99, 0x7000, 0, 101, 0,
			    split ? PAIR(70000, 0x00090123) : 70000, sources[_i].data_src, 0x5000);
		ck_assert_int_eq(
			record_parse(&(struct record_format){ &attr, MEASURE_MEMORY, plan.raw },
				     &record.header, &event),
			1);
		ck_assert_uint_eq(event.sample.latency, 70000);
		ck_assert_uint_eq(event.sample.phys, 0x5000);
		ck_assert_int_eq(event.sample.level, sources[_i].level);
		ck_assert_int_eq(event.sample.flags, sources[_i].remote ? SAMPLE_SAID_REMOTE : 0);
		attr.sample_type ^= PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_WEIGHT;
	}
}

static const struct {
	uint64_t config, config1;
	const char *filter;
} recorded[] = {
	{ 0x01cd, 30, "loads slower than 30 cycles" },
	{ 0x100b, 30, "loads slower than 30 cycles" },
	{ 0x05d0, 30, "loads slower than 30 cycles" },
	{ 0x01cd, 3, "" },
	{ 0x012a, 0x730004477, "" }, /* Off-core responses */
};

TEST_EACH(a_recording_has_a_threshold_only_with_a_load_latency_event, recorded)
{
	const struct perf_event_attr attr =
		pebs_attr(TYPE_CPU, recorded[_i].config, recorded[_i].config1);
	struct origin origin = { "" };

	recognise_event(&(struct recorded_event){ &attr, "cpu", "GenuineIntel,6,143,8" }, &origin,
			&(struct raw_reader){ 0 });
	ck_assert_str_eq(origin.source, "pebs");
	ck_assert_str_eq(origin.filter, recorded[_i].filter);
	ck_assert_str_eq(origin.bias, "");
}

static const struct {
	int model;
	uint64_t local, remote;
} clustered[] = { { 63 }, { 85 }, { 106, 0x01b7, 0x01bb }, { 143, 0x012a, 0x012b }, { 173 } };

static void add_two_nodes(const char *second_socket)
{
	tree_put("0-1\n", TREE_NODE "/online");
	tree_put("0-1\n", TREE_CPU "/online");
	tree_add_node(0, "0", 1 << 20);
	tree_add_node(1, "1", 1 << 20);
	tree_put("0\n", TREE_CPU "/cpu0/topology/physical_package_id");
	tree_put(second_socket, TREE_CPU "/cpu1/topology/physical_package_id");
}

TEST_EACH(another_cluster_of_the_socket_is_never_counted_as_local, clustered)
{
	const __auto_type cpu = &clustered[_i];
	struct plan plan;

	machine_bare(INTEL, 6, cpu->model);
	machine_add_core("cpu", TYPE_CPU, LOADS, false);
	add_two_nodes("1\n");
	plan = machine_plan("pebs", (struct event_settings){ 0 });
	assert_counter(&plan, MEASURE_LMA, 0x01d3);
	add_two_nodes("0\n");
	plan = machine_plan("pebs", (struct event_settings){ 0 });
	if (!cpu->local) {
		assert_counter(&plan, MEASURE_LMA, 0);
		assert_counter(&plan, MEASURE_RMA, 0);
		return;
	}
	assert_attr(&plan, MEASURE_LMA, 0,
		    (struct perf_event_attr){
			    .type = PERF_TYPE_RAW, .config = cpu->local, .config1 = 0x104000001 });
	assert_attr(&plan, MEASURE_RMA, 0,
		    (struct perf_event_attr){
			    .type = PERF_TYPE_RAW, .config = cpu->remote, .config1 = 0x738000001 });
}

static const struct {
	const char *module, *source;
	bool source_too;
} hosts[] = {
	{ "intel", "pebs", true }, { "intel", "timer" }, { "amd", "ibs" }, { "amd", "ibs-fetch" }
};

TEST_EACH(only_core_events_exclude_guests_and_only_under_a_mediated_pmu, hosts)
{
	if (*hosts[_i].module == 'i')
		start_skylake();
	else
		machine_zen(AMD, 0x19, 0x11, HAS_ALL);
	for (int on = 0; on < 2; on++) {
		struct plan plan;

		tree_put(on ? "Y\n" : "N\n", "sys/module/kvm_%s/parameters/enable_mediated_pmu",
			 hosts[_i].module);
		plan = machine_plan(hosts[_i].source, (struct event_settings){ 0 });
		ck_assert_int_eq(plan.events[MEASURE_MEMORY].attr.exclude_guest,
				 on && hosts[_i].source_too);
		for (int measure = MEASURE_RMA; measure <= MEASURE_INSTRUCTIONS; measure++)
			ck_assert_int_eq(plan.events[measure].attr.exclude_guest, on);
	}
}
