/* The memory controllers' counters, and the bandwidth that their gains come to. */
#include "common/perf/traffic.h"

#include "common/platform.h"
#include "test/unit/machines.h"
#include "test/unit/scene.h"

#define TYPE_UNIT 20
#define OLD_DF_EVENT "config:0-7,32-35,59-60\n"
#define DF_EVENT "config:0-7,32-37\n"
#define DF_UMASK "config:8-15,24-27\n"

static struct traffic_plan plan;

static void add_unit(const char *name, const char *cpus, const char *event, const char *umask)
{
	tree_put("20\n", TREE_PMU "/%s/type", name);
	tree_put(cpus, TREE_PMU "/%s/cpumask", name);
	tree_put(event, TREE_PMU "/%s/format/event", name);
	tree_put(umask, TREE_PMU "/%s/format/umask", name);
}

static void add_umc(const char *name, const char *cpus)
{
	add_unit(name, cpus, "config:0-7\n", "");
	tree_put("config:8-9\n", TREE_PMU "/%s/format/rdwrmask", name);
}

static void assert_plan(const char *root, const char *pmu, size_t count)
{
	vec_free(&plan.counters);
	plan.pmu = NULL;
	this_platform.plan_traffic(root, &plan);
	ck_assert_pstr_eq(plan.pmu, pmu);
	ck_assert_uint_eq(plan.counters.count, count);
}

static size_t count_sized(unsigned int bytes, bool for_other_nodes)
{
	size_t found = 0;

	vec_each(counter, &plan.counters)
		found += counter->bytes == bytes && counter->for_other_nodes == for_other_nodes;
	return found;
}

static void assert_planned(int times, uint64_t config, int cpu, enum direction direction)
{
	int found = 0;

	vec_each(counter, &plan.counters)
		found += counter->type == TYPE_UNIT && counter->config == config &&
			 counter->cpu == cpu && counter->direction == direction;
	ck_assert_msg(found == times, "%#lx is on CPU %d %d times", config, cpu, found);
}

static const int early_zens[][2] = { { 0x17, 0x01 }, { 0x17, 0x31 }, { 0x19, 0x01 } };

TEST_EACH(the_fabric_to_zen_3_has_eight_channels_and_no_direction, early_zens)
{
	static const uint64_t configs[] = { 0x3807,	 0x3847,      0x3887,	   0x38c7,
					    0x100003807, 0x100003847, 0x100003887, 0x1000038c7 };
	const char *root = machine_bare(AMD, early_zens[_i][0], early_zens[_i][1]);

	add_unit("amd_df", "0,64\n", OLD_DF_EVENT, "config:8-15\n");
	assert_plan(root, "amd_df", 16);
	for (size_t i = 0; i < 16; i++)
		assert_planned(1, configs[i / 2], i % 2 ? 64 : 0, DIRECTION_BOTH);
}

TEST(the_fabric_of_zen_4_and_5_has_twelve_channels)
{
	const char *root = machine_bare(AMD, 0x19, 0x11);

	add_unit("amd_df", "0\n", DF_EVENT, DF_UMASK);
	assert_plan(root, "amd_df", 48);
	ck_assert_uint_eq(count_sized(64, false), 48);
	assert_planned(1, 0x0700fe1f, 0, DIRECTION_READ);
	assert_planned(1, 0x0b00fe5f, 0, DIRECTION_READ);
	assert_planned(1, 0x10700ff1f, 0, DIRECTION_WRITE);
	assert_planned(1, 0x20b00ffdf, 0, DIRECTION_WRITE);

	tree_add_cpuinfo(AMD, 0x1a, 0x02, "");
	assert_plan(root, "amd_df", 24);
	assert_planned(1, 0x0f00fe1f, 0, DIRECTION_READ);
	assert_planned(1, 0x20f00ffdf, 0, DIRECTION_WRITE);
}

TEST(a_fabric_with_unknown_codes_or_too_narrow_a_format_is_left_alone)
{
	const char *root = machine_bare(AMD, 0x1a, 0x50);

	add_unit("amd_df", "0\n", DF_EVENT, DF_UMASK);
	assert_plan(root, NULL, 0);
	tree_add_cpuinfo(HYGON, 0x18, 0x01, "");
	assert_plan(root, NULL, 0);
	tree_add_cpuinfo(AMD, 0x19, 0x11, "");
	add_unit("amd_df", "0\n", OLD_DF_EVENT, "config:8-15\n");
	assert_plan(root, NULL, 0);
}

TEST(the_controllers_own_pmus_come_before_the_fabric_and_count_only_as_a_whole)
{
	const char *root = machine_bare(AMD, 0x19, 0x11);

	add_unit("amd_df", "0,96\n", DF_EVENT, DF_UMASK);
	add_umc("amd_umc_0", "0\n");
	add_umc("amd_umc_1", "0\n");
	add_umc("amd_umc_12", "96\n");
	assert_plan(root, "amd_umc", 6);
	assert_planned(2, 0x10a, 0, DIRECTION_READ);
	assert_planned(2, 0x20a, 0, DIRECTION_WRITE);
	assert_planned(1, 0x10a, 96, DIRECTION_READ);
	assert_planned(1, 0x20a, 96, DIRECTION_WRITE);

	add_umc("amd_umc_2", "\n");
	assert_plan(root, "amd_df", 96);
}

#define NAMED(suffix, event, read, write)                                       \
	{ "cas_count_read" suffix, "event=" #event ",umask=" #read "\n" },      \
	{                                                                       \
		"cas_count_write" suffix, "event=" #event ",umask=" #write "\n" \
	}

static const struct {
	int model;
	uint64_t configs[5]; /* Read and write in turn. */
	const char *events[5][2];
} controllers[] = {
	{ 85, { 0x0304, 0x0c04 }, { NAMED("", 0x04, 0x03, 0x0c) } },
	{ 106, { 0x0f04, 0x3004 }, { NAMED("", 0x04, 0x0f, 0x30) } },
	{ 143, { 0xcf05, 0xf005 }, { NAMED("", 0x05, 0xcf, 0xf0) } },
	{ 173,
	  { 0xcf05, 0xf005, 0xcf06, 0xf006 },
	  { NAMED("_sch0", 0x05, 0xcf, 0xf0), NAMED("_sch1", 0x06, 0xcf, 0xf0) } },
	/* A model that is newer than the program. */
	{ 254,
	  { 0xcf05, 0xf005, 0xcf06, 0xf006 },
	  { NAMED("_sch0", 0x05, 0xcf, 0xf0), NAMED("_sch1", 0x06, 0xcf, 0xf0) } },
	/* With names for the first subchannel only. */
	{ 173, { 0xcf05, 0xf005, 0xcf06, 0xf006 }, { NAMED("", 0x05, 0xcf, 0xf0) } },
	{ 175, { 0xcf05, 0xf005, 0xcf06, 0xf006 }, { NAMED("", 0x05, 0xcf, 0xf0) } },
	{ 221, { 0xcf05, 0xf005, 0xcf06, 0xf006 }, { NAMED("", 0x05, 0xcf, 0xf0) } },
	/* With no names in sysfs. */
	{ 143, { 0xcf05, 0xf005 } },
	{ 207, { 0xcf05, 0xf005 } },
	{ 151 },
};

TEST_EACH(intel_controllers_are_counted_once_each, controllers)
{
	static const char *const units[] = { "uncore_imc_0", "uncore_imc_1",
					     "uncore_imc_free_running_0" };
	const __auto_type cpu = &controllers[_i];
	const char *root = machine_bare(INTEL, 6, cpu->model);
	size_t count = 0;

	for (size_t unit = 0; unit < ARRAY_SIZE(units); unit++) {
		add_unit(units[unit], "0,28\n", "config:0-7\n", "config:8-15\n");
		for (size_t i = 0; cpu->events[i][0]; i++)
			tree_put(cpu->events[i][1], TREE_PMU "/%s/events/%s", units[unit],
				 cpu->events[i][0]);
	}
	while (cpu->configs[count])
		count++;
	assert_plan(root, count ? "uncore_imc" : NULL, 4 * count);
	for (size_t i = 0; i < count; i++)
		assert_planned(2, cpu->configs[i], 28, i % 2 ? DIRECTION_WRITE : DIRECTION_READ);
}

static const char *const hbm_names[] = { "uncore_hbm", "uncore_type_14" };

TEST_EACH(xeon_max_counts_its_hbm_in_every_mode, hbm_names)
{
	const char *root = machine_bare(INTEL, 6, 143);

	tree_add_node(0, "0-55", 1024);
	for (int unit = 0; unit < 3; unit++) {
		AUTO_FREE char *name = xasprintf("%s_%d", hbm_names[_i], unit);

		add_unit(name, "0\n", "config:0-7\n", "config:8-15\n");
	}
	assert_plan(root, hbm_names[_i], 6);
	assert_planned(3, 0xcf05, 0, DIRECTION_READ);
	assert_planned(3, 0xf005, 0, DIRECTION_WRITE);
	ck_assert_uint_eq(count_sized(32, false), 6);

	/* As a cache in front of DDR, and then as a node of its own. */
	add_unit("uncore_imc_0", "0\n", "config:0-7\n", "config:8-15\n");
	assert_plan(root, "uncore_imc and HBM", 8);
	ck_assert(count_sized(32, false) == 6 && count_sized(64, false) == 2);
	tree_add_node(1, "", 1024);
	assert_plan(root, "uncore_imc and HBM", 8);
	ck_assert(count_sized(32, true) == 6 && count_sized(64, false) == 2);

	add_unit("uncore_imc_1", "\n", "config:0-7\n", "config:8-15\n");
	assert_plan(root, NULL, 0);
}

static const struct scene_node four_nodes[] = { { 0, "0", 0 }, { 1, "1", 0 }, { 2, "2", 1 },
						{ 3, "3", 1 }, { 4, "", 1 },  { 0 } };

/* It had a counter for `percent` of the interval. */
#define GAUGE(on, way, counted, percent)                                                         \
	{                                                                                        \
		.counter = { .cpu = (on), .direction = DIRECTION_##way, .bytes = 64 }, .gain = { \
			counted,                                                                 \
			100,                                                                     \
			percent                                                                  \
		}                                                                                \
	}
#define REPORT(...)                                     \
	report((struct traffic_gauge[]){ __VA_ARGS__ }, \
	       ARRAY_SIZE(((struct traffic_gauge[]){ __VA_ARGS__ })))

static void report(struct traffic_gauge *gauges, size_t count)
{
	const struct traffic_meter meter = { "test", { gauges, count } };
	const struct sink sink = scene_sink();

	traffic_report(&meter, &scene_close()->topology, &sink);
	scene_close();
	scene_show(view_nodes);
}

static size_t node(const char *id)
{
	return scene_find(COL_NODE, id);
}

TEST(a_node_sums_its_channels_each_scaled_by_its_own_turns)
{
	scene_start(WITH_IBS | CAN_METER_TRAFFIC);
	REPORT(GAUGE(0, READ, 1000, 100), GAUGE(0, READ, 1000, 25), GAUGE(0, WRITE, 300, 50),
	       GAUGE(2, BOTH, 10, 50));
	assert_figure(node("0"), COL_DRAM_READ_RATE, 64 * 5000);
	assert_figure(node("0"), COL_DRAM_WRITE_RATE, 64 * 600);
	assert_figure(node("0"), COL_DRAM_RATE, 64 * 5600);
	assert_unmeasured(node("0"), COL_SOCKET_RATE);
	assert_figure(node("1"), COL_DRAM_RATE, 64 * 20);
	assert_unmeasured(node("1"), COL_DRAM_READ_RATE);
	assert_unmeasured(node("1"), COL_DRAM_WRITE_RATE);
}

TEST(a_channel_that_never_ran_withholds_its_sums)
{
	scene_start(WITH_IBS | CAN_METER_TRAFFIC);
	REPORT(GAUGE(0, READ, 1000, 100), GAUGE(0, READ, 0, 0), GAUGE(0, WRITE, 5, 100),
	       GAUGE(2, READ, 0, 100));
	assert_unmeasured(node("0"), COL_DRAM_RATE);
	assert_unmeasured(node("0"), COL_DRAM_READ_RATE);
	assert_figure(node("0"), COL_DRAM_WRITE_RATE, 64 * 5);
	assert_figure(node("1"), COL_DRAM_RATE, 0);
}

TEST(nodes_that_share_controllers_get_only_their_sockets_figure)
{
	scene_start_on(WITH_IBS | CAN_METER_TRAFFIC, four_nodes);
	REPORT(GAUGE(0, BOTH, 100, 100), GAUGE(2, BOTH, 7, 100), GAUGE(3, BOTH, 9, 100));
	assert_figure(node("0"), COL_SOCKET_RATE, 6400);
	assert_figure(node("1"), COL_SOCKET_RATE, 6400);
	assert_unmeasured(node("0"), COL_DRAM_RATE);
	assert_unmeasured(node("1"), COL_DRAM_BYTES);
	assert_figure(node("2"), COL_DRAM_RATE, 64 * 7);
	assert_figure(node("3"), COL_DRAM_RATE, 64 * 9);
	assert_unmeasured(node("4"), COL_DRAM_RATE);
	assert_unmeasured(node("4"), COL_SOCKET_RATE);
}

TEST(a_socket_is_not_summed_without_a_die_whose_cpu_went_offline)
{
	scene_start_on(WITH_IBS | CAN_METER_TRAFFIC, four_nodes);
	REPORT(GAUGE(0, BOTH, 1, 100), GAUGE(9, BOTH, 1000, 100), GAUGE(2, BOTH, 7, 100),
	       GAUGE(3, BOTH, 9, 100));
	assert_unmeasured(node("0"), COL_SOCKET_RATE);
	assert_unmeasured(node("1"), COL_SOCKET_RATE);
	assert_figure(node("2"), COL_DRAM_RATE, 64 * 7);
}

TEST_TIMES(hbm_counts_at_its_own_size_and_not_for_a_node_that_it_is_outside_of, 2)
{
	struct traffic_gauge hbm = GAUGE(0, READ, 1000, 100);

	hbm.counter.bytes = 32;
	hbm.counter.for_other_nodes = _i;
	scene_start(WITH_IBS | CAN_METER_TRAFFIC);
	REPORT(hbm, GAUGE(0, READ, 10, 100), GAUGE(2, READ, 7, 100));
	assert_figure(node("0"), _i ? COL_SOCKET_RATE : COL_DRAM_RATE, 32 * 1000 + 64 * 10);
	assert_unmeasured(node("0"), _i ? COL_DRAM_RATE : COL_SOCKET_RATE);
	assert_figure(node("1"), COL_DRAM_RATE, 64 * 7);
}
