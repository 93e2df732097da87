/* IBS and the counters on each generation of Zen, and what each control does to the figures. */
#include "x86/zen.h"

#include "common/collect/budget.h"
#include "test/unit/machines.h"
#include "test/unit/scene.h"

#include <errno.h>

#define OP_FIELDS (ADDRESS_FIELDS | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_RAW)
#define RAND_EN 0x0200000000000000
#define RAND_EN_L3 0x0a00000000000000
#define CACHE_VIEW ((struct event_settings){ .extras.cache_events = true })

static const struct {
	const char *vendor;
	int family, model;
	unsigned int formats;
	uint64_t op, fetch, local, remote, remote_cache, cxl;
	const char *fetches;
} generations[] = {
	{ AMD, 0x17, 0x01, 0, 0x80000, RAND_EN, 0x0843, 0x4043, 0x1043, 0, "L2" },
	{ HYGON, 0x18, 0x01, 0, 0x80000, RAND_EN, 0x0843, 0x4043, 0x1043, 0, "L2" },
	{ AMD, 0x17, 0x31, 0, 0x80000, RAND_EN, 0x0843, 0x4043, 0x1043, 0, "L2" },
	{ AMD, 0x19, 0x01, HAS_SWFILT, 0x80000, RAND_EN, 0x0844, 0x4044, 0x1044, 0, "L2" },
	/* Zen 4 on a kernel before 5.19, and on a later one. */
	{ AMD, 0x19, 0x11, 0, 0x80000, RAND_EN, 0x0844, 0x4044, 0x1044, 0x8044, "L3" },
	{ AMD, 0x19, 0x11, HAS_L3MISSONLY, 0x90000, RAND_EN_L3, 0x0844, 0x4044, 0x1044, 0x8044,
	  "L3" },
	{ AMD, 0x1a, 0x02, HAS_ALL, 0x90000, RAND_EN_L3, 0x0844, 0x4044, 0x1044, 0x8044, "L3" },
	{ AMD, 0x1a, 0x50, HAS_ALL, 0x90000, RAND_EN_L3, 0x0844, 0x4044, 0x1044, 0x8044, "L3" },
};

static void start_generation(int index)
{
	machine_zen(generations[index].vendor, generations[index].family, generations[index].model,
		    generations[index].formats);
	tree_add_node(0, "0-3", 1024);
}

TEST_EACH(the_default_events_are_exact, generations)
{
	const __auto_type cpu = &generations[_i];
	struct plan plan;

	start_generation(_i);
	plan = machine_plan("ibs", (struct event_settings){ 0 });
	assert_attr(&plan, MEASURE_MEMORY, 3,
		    (struct perf_event_attr){
			    .type = TYPE_OP, .config = cpu->op, .sample_type = OP_FIELDS });
	assert_attr(&plan, MEASURE_CYCLES, 3, (struct perf_event_attr){ .config = 0 });
	assert_attr(&plan, MEASURE_INSTRUCTIONS, 3, (struct perf_event_attr){ .config = 1 });
	assert_counter(&plan, MEASURE_LMA, cpu->local);
	assert_counter(&plan, MEASURE_RMA, cpu->remote);
	for (int measure = MEASURE_CXL_FILLS; measure < MEASURE_COUNT; measure++)
		assert_counter(&plan, measure, 0);

	plan = machine_plan("ibs-fetch", (struct event_settings){ 0 });
	assert_attr(&plan, MEASURE_MEMORY, 3,
		    (struct perf_event_attr){ .type = TYPE_FETCH,
					      .config = cpu->fetch,
					      .sample_type = PERF_SAMPLE_RAW });
	assert_has(plan.origin.measures, cpu->fetches);
	ck_assert(!(plan.origin.abilities & CAN_SCALE));
}

TEST_EACH(cache_and_cxl_counters_are_exact, generations)
{
	struct plan plan;

	start_generation(_i);
	tree_add_node(1, "", 1024);
	plan = machine_plan("timer", CACHE_VIEW);
	assert_counter(&plan, MEASURE_CXL_FILLS, generations[_i].cxl);
	assert_counter(&plan, MEASURE_REMOTE_CACHE_FILLS, generations[_i].remote_cache);
	assert_counter(&plan, MEASURE_L1D_ACCESSES, 0x0729);
	assert_counter(&plan, MEASURE_L1I_MISSES, 0x1060);
	assert_counter(&plan, MEASURE_DTLB_L1_MISSES, 0xff45);
	assert_counter(&plan, MEASURE_DTLB_WALKS, 0xf045);
	assert_counter(&plan, MEASURE_ITLB_L2_HITS, 0x0084);
	assert_counter(&plan, MEASURE_ITLB_WALKS, 0xff85);
	assert_counter(&plan, MEASURE_BRANCHES, 0x00c2);
	assert_counter(&plan, MEASURE_MISPREDICTS, 0x00c3);
}

static const struct {
	int family, model;
	uint64_t config;
} l1d_misses[] = {
	{ 0x17, 0x01, 0xc860 }, { 0x17, 0x31, 0xc860 }, { 0x19, 0x01, 0xe860 },
	{ 0x19, 0x11, 0xe860 }, { 0x1a, 0x02, 0xe060 }, { 0x1a, 0x50, 0xe060 },
};

TEST_EACH(l1d_misses_are_the_requests_that_each_generation_lists, l1d_misses)
{
	struct plan plan;

	machine_zen(AMD, l1d_misses[_i].family, l1d_misses[_i].model, 0);
	plan = machine_plan("timer", CACHE_VIEW);
	assert_counter(&plan, MEASURE_L1D_MISSES, l1d_misses[_i].config);
}

TEST(a_processor_before_zen_gets_no_cache_events)
{
	struct plan plan;

	machine_zen(AMD, 0x15, 0x02, 0);
	plan = machine_plan("ibs", CACHE_VIEW);
	ck_assert(!(plan.origin.abilities & CAN_WATCH_CACHES));
	for (int measure = MEASURE_CXL_FILLS; measure < MEASURE_COUNT; measure++)
		assert_counter(&plan, measure, 0);
}

TEST(the_first_and_last_model_of_each_range_is_of_its_generation)
{
	static const struct {
		int family, first, last, generation;
	} ranges[] = {
		{ 0x17, 0x00, 0x2f, 1 }, { 0x17, 0x30, 0x4f, 2 }, { 0x17, 0x50, 0x5f, 1 },
		{ 0x17, 0x60, 0xff, 2 }, { 0x19, 0x00, 0x0f, 3 }, { 0x19, 0x10, 0x1f, 4 },
		{ 0x19, 0x20, 0x2f, 3 }, { 0x19, 0x30, 0x3f, 3 }, { 0x19, 0x40, 0x5f, 3 },
		{ 0x19, 0x60, 0xff, 4 }, { 0x1a, 0x00, 0x2f, 5 }, { 0x1a, 0x30, 0x3f, 6 },
		{ 0x1a, 0x40, 0x4f, 5 }, { 0x1a, 0x50, 0x5f, 6 }, { 0x1a, 0x60, 0x7f, 5 },
		{ 0x1a, 0x80, 0xcf, 6 }, { 0x1a, 0xd0, 0xd7, 5 }, { 0x1a, 0xd8, 0xff, 6 },
		{ 0x16, 0x00, 0xff, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++) {
		struct cpu_id cpu = { VENDOR_AMD, ranges[i].family, ranges[i].first };

		ck_assert_int_eq(zen_generation(&cpu), ranges[i].generation);
		cpu.model = ranges[i].last;
		ck_assert_int_eq(zen_generation(&cpu), ranges[i].generation);
	}
}

enum { ZEN5 = 0x02, ZEN6 = 0x50 };
enum { BIASED = 1, UNSCALED = 2, ONE_MODE = 4, RETUNED = 8 };

static const struct control_case {
	long model;
	struct event_settings settings;
	uint64_t config, config1, config2;
	const char *filter;
	unsigned long effects;
} controls[] = {
	{ ZEN5, { .period = 0 }, 0x90000, 0, 0, "L3 misses" },
	{ ZEN5, { .l3_misses_only = TOGGLE_OFF }, 0x80000, 0, 0, "" },
	{ ZEN5, { .extras.every_level = true }, 0x80000, 0, 0, "", RETUNED },
	{ ZEN5,
	  { .extras.every_level = true, .l3_misses_only = TOGGLE_ON },
	  0x90000,
	  0,
	  0,
	  "L3 misses" },
	{ ZEN5, { .count_ops = TOGGLE_ON }, 0x90000, 0, 0, "L3 misses" },
	{ ZEN5, { .count_ops = TOGGLE_OFF }, 0x10000, 0, 0, "L3 misses", BIASED | UNSCALED },
	{ ZEN5, { .modes = MODES_USER }, 0x90000, 0, 1, "L3 misses", ONE_MODE },
	{ ZEN5, { .modes = MODES_KERNEL }, 0x90000, 0, 1, "L3 misses", ONE_MODE },
	{ ZEN5,
	  { .least_latency = 2048 },
	  0x90000,
	  2048,
	  0,
	  "L3 misses slower than 2048 cycles",
	  BIASED | UNSCALED },
	/* With ldlat the driver forces the L3 filter, on Zen 5 only. */
	{ ZEN5,
	  { .least_latency = 128, .extras.every_level = true },
	  0x80000,
	  128,
	  0,
	  "L3 misses slower than 128 cycles",
	  BIASED | UNSCALED },
	{ ZEN6,
	  { .least_latency = 200, .l3_misses_only = TOGGLE_OFF },
	  0x80000,
	  200,
	  0,
	  "loads slower than 200 cycles",
	  BIASED | UNSCALED },
};

TEST_EACH(each_control_sets_its_bits_and_no_others, controls)
{
	const struct control_case *control = &controls[_i];
	struct plan plan;

	machine_zen(AMD, 0x1a, (int)control->model, HAS_ALL);
	plan = machine_plan("ibs", control->settings);
	assert_attr(&plan, MEASURE_MEMORY, 0,
		    (struct perf_event_attr){
			    .type = TYPE_OP,
			    .config = control->config,
			    .config1 = control->config1,
			    .config2 = control->config2,
			    .sample_type = OP_FIELDS,
			    .exclude_kernel = control->settings.modes == MODES_USER,
			    .exclude_user = control->settings.modes == MODES_KERNEL });
	assert_counter(&plan, MEASURE_RMA, 0x4044);
	ck_assert_str_eq(plan.origin.filter, control->filter);
	ck_assert_int_eq(!*plan.origin.retuned, !(control->effects & RETUNED));
}

TEST_EACH(a_skewed_figure_is_marked_or_withheld, controls)
{
	const struct control_case *control = &controls[_i];
	const enum column_id shares[] = { COL_REMOTE_PCT, COL_CROSS_SOCKET_PCT, COL_LATENCY_CYCLES,
					  COL_REMOTE_CYCLES, COL_P99_CYCLES };
	const struct table *levels;
	struct plan plan;

	machine_zen(AMD, 0x1a, (int)control->model, HAS_ALL);
	plan = machine_plan("ibs", control->settings);
	scene_start_from(plan.origin);
	scene_loads(3, .node = 0, .latency = 300);
	scene_loads(1, .node = 1, .latency = 700, .flags = SAMPLE_KERNEL);
	scene_close();

	scene_show(view_processes);
	assert_figure(0, COL_REMOTE_PCT, 25);
	assert_figure(0, COL_LATENCY_CYCLES, 400);
	for (size_t i = 0; i < ARRAY_SIZE(shares); i++)
		ck_assert_int_eq(scene_value(0, shares[i]).estimated,
				 !!(control->effects & BIASED));
	if (control->effects & UNSCALED) {
		assert_unmeasured(0, COL_RMA);
		assert_unmeasured(0, COL_LMA);
	} else {
		assert_figure(0, COL_LMA, 3 * SCENE_PERIOD);
		ck_assert(scene_value(0, COL_LMA).estimated);
	}
	if (control->effects & ONE_MODE)
		assert_unmeasured(0, COL_KERNEL_PCT);
	else
		assert_figure(0, COL_KERNEL_PCT, 100);

	levels = scene_show(view_levels);
	if (*control->filter) {
		assert_has(levels->notice, control->filter);
		ck_assert_uint_eq(scene_rows(), 2);
		assert_unmeasured(scene_find(COL_LEVEL, "local DRAM"), COL_SAMPLE_PCT);
	} else {
		assert_figure(scene_find(COL_LEVEL, "local DRAM"), COL_SAMPLE_PCT, 75);
		assert_figure(scene_find(COL_LEVEL, "L1"), COL_SAMPLE_PCT, 0);
	}
}

TEST(fetch_sampling_takes_the_controls_that_it_has)
{
	struct plan plan;

	machine_zen(AMD, 0x1a, ZEN5, HAS_ALL);
	plan = machine_plan("ibs-fetch", (struct event_settings){ .l3_misses_only = TOGGLE_OFF,
								  .modes = MODES_USER,
								  .period = 16 });
	assert_attr(&plan, MEASURE_MEMORY, 0,
		    (struct perf_event_attr){ .type = TYPE_FETCH,
					      .config = RAND_EN,
					      .config2 = 1,
					      .exclude_kernel = 1,
					      .sample_type = PERF_SAMPLE_RAW });
	ck_assert_str_eq(plan.origin.filter, "fetches that miss L1");
	ck_assert_str_eq(plan.origin.measures, "code fetches that miss L3 in user mode");
	ck_assert_uint_eq(pace_start(&plan.events[MEASURE_MEMORY], 300).period, 16);
}

TEST(where_icache_misses_are_not_told_the_filter_says_so)
{
	struct plan plan;

	machine_zen(AMD, 0x19, 0x01, 0);
	plan = machine_plan("ibs-fetch", (struct event_settings){ 0 });
	ck_assert_str_eq(plan.origin.filter, "fetches that miss L2");
}

static const struct {
	const char *source;
	int family, model;
	unsigned int formats;
	struct event_settings settings;
	const char *words, *cause;
} refusals[] = {
	{ "ibs",
	  0x19,
	  0x01,
	  0,
	  { .l3_misses_only = TOGGLE_ON },
	  "lacks l3missonly: it takes Zen 4",
	  "processor" },
	{ "ibs",
	  0x15,
	  0x02,
	  0,
	  { .l3_misses_only = TOGGLE_ON },
	  "lacks l3missonly: it takes Zen 4",
	  "processor" },
	{ "ibs",
	  0x19,
	  0x11,
	  0,
	  { .l3_misses_only = TOGGLE_ON },
	  "lacks l3missonly: it takes Linux 5.19",
	  "kernel" },
	{ "ibs",
	  0x19,
	  0x11,
	  HAS_L3MISSONLY,
	  { .least_latency = 128 },
	  "lacks ldlat: it takes Zen 5",
	  "processor" },
	{ "ibs",
	  0x1a,
	  ZEN5,
	  HAS_L3MISSONLY,
	  { .least_latency = 128 },
	  "lacks ldlat: it takes Linux 6.15",
	  "kernel" },
	{ "ibs",
	  0x1b,
	  0x00,
	  0,
	  { .least_latency = 128 },
	  "lacks ldlat: it takes Linux 6.15",
	  "kernel" },
	{ "ibs",
	  0x17,
	  0x31,
	  0,
	  { .modes = MODES_USER },
	  "lacks swfilt: it takes Linux 6.14",
	  "kernel" },
	{ "ibs", 0x1a, ZEN5, HAS_ALL, { .least_latency = 127 }, "from 128 to 2048" },
	{ "ibs", 0x1a, ZEN5, HAS_ALL, { .least_latency = 2049 }, "from 128 to 2048" },
	{ "ibs", 0x1a, ZEN5, HAS_ALL, { .least_latency = 65535 }, "from 128 to 2048" },
	{ "ibs", 0x1a, ZEN5, HAS_ALL, { .period = 128 }, "multiple of 16, from 144" },
	{ "ibs", 0x1a, ZEN5, HAS_ALL, { .period = 1000 }, "multiple of 16, from 144" },
	{ "ibs-fetch",
	  0x19,
	  0x01,
	  0,
	  { .l3_misses_only = TOGGLE_ON },
	  "ibs_fetch lacks l3missonly",
	  "processor" },
	{ "ibs-fetch", 0x1a, ZEN5, HAS_ALL, { .least_latency = 128 }, "lacks --ldlat" },
	{ "ibs-fetch", 0x1a, ZEN5, HAS_ALL, { .count_ops = TOGGLE_OFF }, "lacks --cnt-ctl" },
	{ "timer", 0x1a, ZEN5, HAS_ALL, { .period = 1024 }, "lacks --period" },
};

TEST_EACH(a_control_that_is_lacking_or_out_of_range_is_an_error, refusals)
{
	const __auto_type refusal = &refusals[_i];
	struct error error;

	machine_zen(AMD, refusal->family, refusal->model, refusal->formats);
	error = machine_refusal(refusal->source, refusal->settings, ENOTSUP);
	assert_has(error.text, refusal->words);
	ck_assert_pstr_eq(error.cause, refusal->cause);
}

TEST(a_fixed_period_stays_under_any_load)
{
	const struct pace_step storm = { 0.1, 0.1, 10000, true };
	struct plan plan;
	struct pace pace;

	machine_zen(AMD, 0x1a, ZEN5, HAS_ALL);
	plan = machine_plan("ibs", (struct event_settings){ .period = 144, .modes = MODES_USER });
	pace = pace_start(&plan.events[MEASURE_MEMORY], 300);
	ck_assert(!pace_update(&pace, &plan.events[MEASURE_MEMORY], 300, &storm));
	ck_assert_uint_eq(pace.period, 144);
}

TEST(interrupts_that_the_driver_drops_do_not_shorten_the_period)
{
	const struct pace_step silence = { 2, 2, 0 };
	struct plan plan;
	struct pace pace;

	machine_zen(AMD, 0x19, 0x01, HAS_SWFILT);
	plan = machine_plan("ibs", (struct event_settings){ .modes = MODES_KERNEL });
	pace = pace_start(&plan.events[MEASURE_MEMORY], 320);
	for (int step = 0; step < 20; step++)
		pace_update(&pace, &plan.events[MEASURE_MEMORY], 320, &silence);
	/* A core that retires four billion ops a second, all in user mode. */
	ck_assert_double_le(4e9 / (double)pace.period, 320);
}

TEST_TIMES(the_budget_holds_with_every_counter, 4)
{
	const bool caches = _i & 1;
	struct plan plan;

	machine_zen(AMD, 0x1a, ZEN5, HAS_ALL);
	tree_add_node(0, "0-3", 1024);
	tree_add_node(1, "", 1024);
	plan = machine_plan(_i & 2 ? "ibs" : "timer",
			    (struct event_settings){ .extras.cache_events = caches });
	for (int cpus = 4; cpus <= 1024; cpus *= 4) {
		const struct budget budget = { 1, false, cpus };
		double sum = 0;
		int events = 0;

		for (int measure = 0; measure < MEASURE_COUNT; measure++) {
			if (plan.events[measure].name) {
				ck_assert_double_gt(budget_rate(&budget, &plan, measure, cpus), 1);
				sum += budget_rate(&budget, &plan, measure, cpus);
				events++;
			}
		}
		ck_assert_int_eq(events, caches ? MEASURE_TICKS : 6);
		ck_assert_double_le(sum, fmin(500, 50000.0 / cpus) + 1e-6);
	}
	ck_assert_double_ge(budget_rate(&(struct budget){ 1, false, 4 }, &plan, MEASURE_MEMORY, 4),
			    caches ? 99 : 250);
}
