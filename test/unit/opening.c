/* Each plan, through the code that opens it, against what the kernel refuses. */
#include "common/perf/source.h"
#include "common/platform.h"
#include "common/util/pagesize.h"
#include "test/unit/builder.h"
#include "test/unit/kernel.h"
#include "test/unit/machines.h"

#include <errno.h>

#define DEFAULTS ((struct event_settings){ 0 })

static const struct core_model
	nehalem = { 2, 0x100b, 0xf, .least_period = 32 },
	sandy_bridge = { 2, 0x01cd, 0x8 }, haswell = { 3, 0x01cd, 0xf, .least_period = 32 },
	skylake = { 3, 0x01cd, 0xf }, ice_lake = { 3, 0x01cd, 0xff },
	golden_cove = { 3, 0x01cd, 0xfe, 0x1, .least_level3_period = 128, .needs_aux = true },
	redwood_cove = { 3, 0x01cd, 0xfe, 0x1, .least_level3_period = 128 },
	lion_cove = { 3, 0x01cd, 0x3fc, 0x1, .least_level3_period = 128 },
	gracemont = { 3, 0x05d0, 0x3, 0x1, .least_level3_period = 128 },
	crestmont = { 3, 0x05d0, 0x3, 0x3, .least_level3_period = 128 },
	/* In a virtual machine that hides the branch records, which it needs for level 2. */
	sandy_bridge_without_lbr = { 1, 0x01cd, 0x8 }, without_pebs = { 0, 0x01cd, 0xf },
	zen = { 0, UINT64_MAX };

static const char *root;

static int plan_in_tree(const char *source, const char *ignored,
			const struct event_settings *settings, struct plan *plan,
			struct error *error)
{
	(void)ignored;
	return this_platform.plan(source, root, settings, plan, error);
}

static int try_source(struct source *source, const char *name, struct event_settings settings,
		      struct error *error)
{
	struct platform platform = this_platform;

	platform.plan = plan_in_tree;
	*source = (struct source){ 0 };
	return source_choose(source, &platform, name, &settings, error);
}

static struct plan choose(const char *name, struct event_settings settings)
{
	struct error error = { "" };
	struct source source;

	ck_assert_msg(try_source(&source, name, settings, &error) == 0, "%s", error.text);
	return source.plan;
}

/* The stream is left open, with its shortest periods. */
static struct pf_stream open_on(const struct plan *plan, int cpu)
{
	uint64_t periods[MEASURE_COUNT];
	struct pf_stream stream;

	for (int measure = 0; measure < MEASURE_COUNT; measure++)
		periods[measure] = plan->events[measure].min_period;
	ck_assert_int_eq(
		pf_open(&stream, plan, (struct pf_where){ cpu, -1 }, periods, page_bytes()), 0);
	ck_assert_int_eq(pf_map(&stream), 0);
	return stream;
}

/* Every event of the plan opens, feeds the ring, and takes the periods that it may be given. */
static void assert_runs(const struct plan *plan, int cpu)
{
	struct pf_stream stream = open_on(plan, cpu);

	for (int measure = 0; measure < MEASURE_COUNT; measure++) {
		const struct event_plan *event = &plan->events[measure];
		const uint64_t second =
			MIN(event->min_period + event->period_step, event->max_period);

		if (!event->name)
			continue;
		ck_assert_msg(stream.events[measure].fd >= 0, "%s: %s", event->name,
			      strerror(stream.events[measure].error));
		ck_assert_int_eq(kernel_output_of(stream.events[measure].fd), pf_poll_fd(&stream));
		ck_assert_int_eq(pf_set_period(&stream, measure, second), 0);
		ck_assert_int_eq(pf_set_period(&stream, measure, event->max_period), 0);
	}
	pf_close(&stream);
}

/* Returns what opening a plan gives, with no other source to fall back on. */
static int open_altered(const struct plan *plan, uint64_t period)
{
	uint64_t periods[MEASURE_COUNT] = { [MEASURE_MEMORY] = period };
	struct pf_stream stream;
	const int status =
		pf_open(&stream, plan, (struct pf_where){ 0, -1 }, periods, page_bytes());

	pf_close(&stream);
	return status;
}

static void add_core(const char *name, int type, const struct core_model *core)
{
	AUTO_FREE char *loads = xasprintf("event=%#x,umask=%#x,ldlat=3\n", (int)core->loads & 0xff,
					  (int)core->loads >> 8);

	machine_add_core(name, type, loads, core->needs_aux);
}

static void start_intel(int model, struct kernel_model kernel)
{
	root = machine_bare(INTEL, 6, model);
	add_core(kernel.small_core ? "cpu_core" : "cpu", TYPE_CPU, kernel.core);
	if (kernel.small_core) {
		AUTO_FREE char *cpus = xasprintf("%d-%d\n", FIRST_SMALL_CPU, FIRST_SMALL_CPU + 7);

		add_core("cpu_atom", TYPE_ATOM, kernel.small_core);
		tree_put(cpus, TREE_PMU "/cpu_atom/cpus");
	}
	kernel_start(kernel);
}

static const struct {
	long model;
	struct kernel_model kernel;
} intels[] = {
	{ 26, { 612, &nehalem } },
	{ 45, { 612, &sandy_bridge } },
	{ 45, { 419, &sandy_bridge_without_lbr } },
	{ 63, { 612, &haswell } },
	{ 85, { 510, &skylake } },
	{ 85, { 612, &skylake } },
	{ 106, { 612, &ice_lake } },
	{ 143, { 601, &golden_cove } },		     /* Sapphire Rapids */
	{ 207, { 612, &golden_cove } },		     /* Emerald Rapids */
	{ 173, { 612, &redwood_cove } },	     /* Granite Rapids */
	{ 175, { 612, &crestmont } },		     /* Sierra Forest */
	{ 151, { 612, &golden_cove, &gracemont } },  /* Alder Lake */
	{ 170, { 612, &redwood_cove, &crestmont } }, /* Meteor Lake */
	{ 189, { 612, &lion_cove, &crestmont } },    /* Lunar Lake */
};

TEST_EACH(pebs_and_its_counters_run_on_every_kind_of_core, intels)
{
	static const struct event_settings settings[] = {
		{ .period = 0 },
		{ .extras.every_level = true },
		{ .stack_bytes = 8192 },
		{ .modes = MODES_USER },
		{ .modes = MODES_KERNEL },
		{ .period = 32 },
		{ .least_latency = 65535 },
	};

	start_intel((int)intels[_i].model, intels[_i].kernel);
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		const struct plan plan = choose("auto", settings[i]);

		ck_assert_str_eq(plan.origin.source, "pebs");
		ck_assert(plan.origin.abilities & CAN_COUNT_CYCLES);
		ck_assert(plan.origin.abilities & CAN_COUNT_INSTRUCTIONS);
		assert_runs(&plan, 0);
		if (intels[_i].kernel.small_core)
			assert_runs(&plan, FIRST_SMALL_CPU);
	}
}

TEST_EACH(a_period_that_the_processor_refuses_is_named_as_the_fault, intels)
{
	struct error error = { "" };
	struct source source;
	int status;

	start_intel((int)intels[_i].model, intels[_i].kernel);
	status = try_source(&source, "auto", (struct event_settings){ .period = 31 }, &error);
	ck_assert_int_eq(status, intels[_i].kernel.core->least_period ? -EINVAL : 0);
	if (status)
		assert_has(error.text, "--period has to be at least 32");
	else
		assert_runs(&source.plan, 0);
}

TEST(golden_cove_refuses_the_third_level_and_loads_without_a_leader)
{
	struct plan plan, altered;

	start_intel(143, (struct kernel_model){ 612, &golden_cove });
	altered = plan = machine_plan("pebs", DEFAULTS);
	ck_assert_int_eq(open_altered(&plan, 1000), 0);
	altered.events[MEASURE_MEMORY].attr.precise_ip = 3;
	ck_assert_int_eq(open_altered(&altered, 1000), -EINVAL);
	altered = plan;
	altered.events[MEASURE_MEMORY].leader = 0;
	ck_assert_int_eq(open_altered(&altered, 1000), -ENODATA);
}

TEST(the_leader_reports_throttling_for_its_group)
{
	union built record;
	struct pf_stream stream;
	struct record_format format;
	struct event event;
	struct plan plan;

	start_intel(143, (struct kernel_model){ 616, &golden_cove });
	plan = choose("pebs", DEFAULTS);
	stream = open_on(&plan, 3);
	ck_assert_int_eq(kernel_output_of(stream.leader.fd), pf_poll_fd(&stream));

	build_start(&record, PERF_RECORD_THROTTLE, 0);
	build_words(&record, 99, stream.leader.id, stream.leader.id, PAIR(7, 8), 99, 3,
		    stream.leader.id);
	format = pf_format(&stream, &record.header);
	ck_assert_int_eq(record_parse(&format, &record.header, &event), 1);
	ck_assert(event.type == EVENT_THROTTLE && event.throttled == MEASURE_MEMORY);
	ck_assert_int_eq(event.cpu, 3);
	pf_close(&stream);
}

TEST(without_pebs_the_timer_is_chosen_and_says_why)
{
	struct plan plan;

	start_intel(85, (struct kernel_model){ 612, &without_pebs });
	plan = choose("auto", DEFAULTS);
	ck_assert_str_eq(plan.origin.source, "timer");
	assert_has(plan.origin.caveat, "has turned PEBS off");
	ck_assert(plan.origin.abilities & CAN_COUNT_RMA);
	assert_runs(&plan, 0);
}

TEST_TIMES(a_source_has_to_open_on_both_kinds_of_core_wherever_we_run, 4)
{
	struct kernel_model kernel = { 612, &golden_cove, &gracemont,
				       .current_cpu = _i & 1 ? FIRST_SMALL_CPU : 0 };
	struct plan plan;

	start_intel(151, kernel);
	plan = choose("auto", DEFAULTS);
	ck_assert_str_eq(plan.origin.source, "pebs");

	if (_i & 2)
		kernel.core = &without_pebs;
	else
		kernel.small_core = &without_pebs;
	kernel_start(kernel);
	plan = choose("auto", DEFAULTS);
	ck_assert_str_eq(plan.origin.source, "timer");
	assert_has(plan.origin.caveat, "No pebs");
	assert_runs(&plan, 0);
	assert_runs(&plan, FIRST_SMALL_CPU);
}

/* The kernel registers their PMU all the same, and hides some of its formats. */
TEST(a_hybrid_whose_small_cores_are_turned_off_has_pebs)
{
	struct plan plan;

	root = machine_bare(INTEL, 6, 151);
	add_core("cpu_core", TYPE_CPU, &golden_cove);
	tree_put("8\n", TREE_PMU "/cpu_atom/type");
	tree_put("\n", TREE_PMU "/cpu_atom/cpus");
	kernel_start((struct kernel_model){ 612, &golden_cove });
	plan = choose("auto", DEFAULTS);
	ck_assert_str_eq(plan.origin.source, "pebs");
	assert_runs(&plan, 0);
}

TEST(a_third_kind_of_core_leaves_the_timer)
{
	struct plan plan;

	start_intel(197, (struct kernel_model){ 613, &lion_cove, &crestmont });
	tree_put("9\n", TREE_PMU "/cpu_lowpower/type");
	tree_put("14-15\n", TREE_PMU "/cpu_lowpower/cpus");
	plan = choose("auto", DEFAULTS);
	ck_assert_str_eq(plan.origin.source, "timer");
	assert_has(plan.origin.caveat, "three kinds of core");
}

static const struct zen_case {
	int family, model, version;
	unsigned int formats;
} zens[] = {
	{ 0x17, 0x01, 419, 0 },
	{ 0x17, 0x31, 601, 0 },
	{ 0x19, 0x01, 612, 0 },
	{ 0x19, 0x01, 615, HAS_SWFILT },
	{ 0x19, 0x11, 515, 0 },
	{ 0x19, 0x11, 612, HAS_L3MISSONLY },
	{ 0x19, 0x11, 614, HAS_L3MISSONLY | HAS_SWFILT },
	{ 0x1a, 0x02, 615, HAS_ALL },
};

static void start_zen(const struct zen_case *cpu)
{
	root = machine_zen(AMD, cpu->family, cpu->model, cpu->formats);
	kernel_start((struct kernel_model){ cpu->version, &zen, .has_ibs = true,
					    .has_l3missonly = cpu->formats & HAS_L3MISSONLY,
					    .has_ldlat = cpu->formats & HAS_LDLAT });
}

TEST_EACH(ibs_runs_with_every_control_that_the_machine_has, zens)
{
	static const struct {
		const char *source;
		struct event_settings settings;
		unsigned long needs;
	} uses[] = {
		{ "ibs", { .period = 0 } },
		{ "ibs", { .extras = { true, true }, .stack_bytes = 8192 } },
		{ "ibs", { .count_ops = TOGGLE_OFF, .period = 144 } },
		{ "ibs", { .l3_misses_only = TOGGLE_ON }, HAS_L3MISSONLY },
		{ "ibs", { .modes = MODES_USER }, HAS_SWFILT },
		{ "ibs", { .modes = MODES_KERNEL, .l3_misses_only = TOGGLE_OFF }, HAS_SWFILT },
		{ "ibs", { .least_latency = 200 }, HAS_LDLAT },
		{ "ibs", { .least_latency = 2048 }, HAS_LDLAT },
		{ "ibs-fetch", { .period = 0 } },
		{ "ibs-fetch", { .period = 16 } },
		{ "ibs-fetch", { .modes = MODES_USER }, HAS_SWFILT },
	};

	start_zen(&zens[_i]);
	for (size_t i = 0; i < ARRAY_SIZE(uses); i++) {
		struct plan plan;

		if (uses[i].needs & ~zens[_i].formats) {
			machine_refusal(uses[i].source, uses[i].settings, ENOTSUP);
			continue;
		}
		plan = choose(uses[i].source, uses[i].settings);
		ck_assert(plan.origin.abilities & CAN_COUNT_RMA);
		assert_runs(&plan, 0);
	}
}

TEST_EACH(ibs_refuses_exclusions_and_odd_periods, zens)
{
	struct plan plan, altered;

	start_zen(&zens[_i]);
	altered = plan = machine_plan("ibs", DEFAULTS);
	ck_assert_int_eq(open_altered(&plan, 144), 0);
	ck_assert_int_eq(open_altered(&plan, zens[_i].version < 615 ? 1000 : 128), -EINVAL);
	altered.events[MEASURE_MEMORY].attr.exclude_guest = 1;
	ck_assert_int_eq(open_altered(&altered, 144), -EINVAL);
	altered = plan;
	altered.events[MEASURE_MEMORY].attr.exclude_kernel = 1;
	ck_assert_int_eq(open_altered(&altered, 144), -EINVAL);
}
