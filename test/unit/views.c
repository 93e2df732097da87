#include "common/views/views.h"
#include "common/export/print.h"
#include "common/table/grouping.h"
#include "common/table/trend.h"
#include "common/util/text.h"
#include "test/unit/scene.h"

#define HEAP 0x100000
#define FILE_AT 0x200000
#define AREA_BYTES 0x10000

/*
 * 60 local and 40 remote loads, and 5 hits. With no symbols a sampled function is named after its
 * module, and a caller by its address.
 */
static const struct snapshot *play(void)
{
	struct cpu_report report = scene_report(0);

	scene_start(WITH_IBS);
	scene_name(SCENE_PID, "player");
	scene_map_code(0x1000, 0x2000, "/hot");
	scene_map_code(0x2000, 0x3000, "/cold");
	scene_map_code(0xa000, 0xf000, "/callers");
	scene_map(HEAP, HEAP + AREA_BYTES, "[heap]");
	scene_map(FILE_AT, FILE_AT + AREA_BYTES, "/data");
	scene_loads(10, .ip = 0x2100, .chain = CHAIN(0x2100, 0xd001), .addr = FILE_AT, .cpu = 2,
		    .node = 1, .latency = 200);
	scene_loads(40, .ip = 0x1100, .chain = CHAIN(0x1100, 0xb001, 0xc001), .addr = HEAP + 0xf000,
		    .node = 1, .latency = 600);
	scene_loads(50, .ip = 0x1100, .chain = CHAIN(0x1100, 0xa001, 0xc001), .addr = HEAP,
		    .latency = 200);
	scene_loads(5, .ip = 0x1100, .chain = CHAIN(0x1100, 0xa001, 0xc001), .addr = HEAP,
		    .level = LEVEL_L2, .latency = 16);
	report.clock_hz = 2e9;
	scene_event(EVENT_CPU, .cpu = 0, .report = report);
	report.node = 1;
	scene_event(EVENT_CPU, .cpu = 2, .report = report);
	return scene_close();
}

static const struct view *const summing[] = {
	&view_processes, &view_functions, &view_lines,	      &view_matrix,    &view_areas,
	&view_groups,	 &view_levels,	  &view_distribution, &view_callchains
};

TEST_EACH(every_view_adds_up_to_the_same_totals, summing)
{
	const struct table *table;
	double samples = 0, local = 0, remote = 0, share = 0;

	play();
	table = scene_show(*summing[_i], .focus.grouping = GROUP_COMM);
	for (size_t row = 0; row < scene_rows(); row++) {
		if (table->rows.items[row]->depth)
			continue;
		samples += scene_number(row, COL_SAMPLES);
		local += fmax(scene_number(row, COL_LOCAL), 0);
		remote += fmax(scene_number(row, COL_REMOTE), 0);
		share += fmax(scene_number(row, COL_ACCESS_PCT), 0);
	}
	assert_near(samples, 105);
	assert_near(local, 60);
	assert_near(remote, 40);
	assert_near(share, 100);
}

TEST(the_matrix_has_each_pair_of_nodes)
{
	static const int wanted[][3] = { { 0, 0, 50 }, { 0, 1, 40 }, { 1, 0, 0 }, { 1, 1, 10 } };

	play();
	scene_show(view_matrix);
	ck_assert_uint_eq(scene_rows(), 4);
	for (size_t row = 0; row < 4; row++) {
		assert_figure(row, COL_CPU_NODE, wanted[row][0]);
		assert_figure(row, COL_MEM_NODE, wanted[row][1]);
		assert_figure(row, COL_ACCESS_PCT, wanted[row][2]);
	}
	assert_figure(1, COL_LATENCY_NS, 300);
}

static void assert_tree(const char *wanted)
{
	AUTO_FREE char *text = NULL;
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	for (size_t row = 0; row < scene_rows(); row++)
		fprintf(out, "%s %.0f|", scene_text(row, COL_FUNCTION),
			scene_number(row, COL_EVENT_PCT));
	text = membuf_close(&buffer);
	ck_assert_str_eq(text, wanted);
}

TEST(callers_follow_their_callee_with_the_heaviest_first)
{
	play();
	scene_show(view_callchains);
	assert_tree("- [hot] 90|  - 0xa000 50|    0xc000 50|  - 0xb000 40|    0xc000 40|"
		    "- [cold] 10|  0xd000 10|");
	scene_show(view_callchains, .event = CHAIN_RMA);
	assert_tree("- [hot] 100|  0xb000 100|  0xc000 100|");
	assert_has(scene_show(view_callchains, .event = CHAIN_INSTRUCTIONS)->notice, "no counter");
}

TEST(the_heaviest_path_is_open_until_the_user_folds)
{
	struct intmap folds = { 0 };
	const struct table *table;

	play();
	table = scene_show(view_callchains, .folds = &folds);
	assert_tree("- [hot] 90|  - 0xa000 50|    0xc000 50|  + 0xb000 40|+ [cold] 10|");
	intmap_put_index(&folds, table->rows.items[0]->key, false);
	intmap_put_index(&folds, table->rows.items[4]->key, true);
	scene_show(view_callchains, .folds = &folds);
	assert_tree("+ [hot] 90|- [cold] 10|  0xd000 10|");
	intmap_clear(&folds, NULL);
}

TEST(a_search_keeps_the_chains_that_pass_through_a_match)
{
	play();
	scene_show(view_callchains, .search = "0XB0", .folds = &(struct intmap){ 0 });
	assert_tree("- [hot] 90|  0xb000 40|  0xc000 40|");
	scene_show(view_callchains, .search = "absent");
	assert_tree("");
}

TEST(levels_run_from_near_to_far_with_latency_and_tlb_misses)
{
	static const char *const names[] = { "L1", "L2", "L3", "local DRAM", "remote DRAM", "CXL" };

	scene_start(WITH_IBS);
	scene_loads(10, .level = LEVEL_CXL, .node = 1, .latency = 9000);
	scene_loads(50, .level = LEVEL_L1, .latency = 4);
	scene_loads(30, .latency = 256);
	scene_loads(10, .latency = 1024, .flags = SAMPLE_TLB_MISS);
	scene_samples(100, .op = OP_STORE, .level = LEVEL_L1);
	scene_close();
	scene_show(view_levels);
	ck_assert_uint_eq(scene_rows(), ARRAY_SIZE(names));
	for (size_t row = 0; row < ARRAY_SIZE(names); row++)
		assert_shown(row, COL_LEVEL, names[row]);
	assert_figure(0, COL_SAMPLE_PCT, 50);
	assert_shown(0, COL_HISTOGRAM, "█···············");
	assert_unmeasured(1, COL_LEVEL_CYCLES);
	assert_figure(3, COL_LEVEL_CYCLES, 448);
	assert_figure(3, COL_TLB_MISS_PCT, 25);
	assert_shown(3, COL_HISTOGRAM, "········█···▃···");
	assert_shown(5, COL_HISTOGRAM, "···············█");
}

TEST(the_timer_has_no_levels_and_says_so)
{
	scene_start(WITH_TIMER);
	scene_loads(1, .node = 0);
	scene_close();
	assert_has(scene_show(view_levels)->notice, "cannot tell");
	ck_assert_uint_eq(scene_rows(), 0);
}

TEST(an_area_shows_its_hot_ranges_and_where_its_accesses_went)
{
	play();
	scene_show(view_areas);
	assert_shown(0, COL_HEAT, "█··············▆");
	assert_shown(0, COL_ACCESS_NODES, "0:56%,1:44%");
}

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static const char *const containers[][2] = {
	{ "/docker/" ID, "0123456789ab" },
	{ "/system.slice/docker-" ID ".scope", "0123456789ab" },
	{ "/kubepods.slice/kubepods-pod1b2c3d4e_aaaa.slice/cri-containerd-" ID ".scope",
	  "0123456789ab" },
	{ "/machine.slice/libpod-" ID ".scope/container", "0123456789ab" },
	{ "/lxc.payload.web/system.slice/cron.service", "web" },
	{ "/lxc/101/ns", "101" },
	{ "/lxc.payload.web/docker/" ID, "0123456789ab" },
	{ "/lxc.monitor.web", "[host]" },
	{ "/system.slice/docker.service", "[host]" },
	{ "/", "[host]" },
	{ NULL, "[unknown]" },
};

TEST_EACH(a_container_is_named_from_its_cgroup, containers)
{
	const struct snap_task process = { .cgroup = containers[_i][0] };
	struct arena arena = { 0 };

	ck_assert_str_eq(grouping_of(GROUP_CONTAINER, &process, &arena).label, containers[_i][1]);
	arena_free(&arena);
}

TEST(a_group_sums_its_members_and_opens_on_them)
{
	const struct table *table;

	scene_start(WITH_IBS);
	for (int pid = 1; pid <= 4; pid++) {
		scene_name(pid, pid < 4 ? "cc" : "make");
		scene_loads(pid, .pid = pid, .node = pid == 3);
	}
	scene_close();
	table = scene_show(view_groups, .focus.grouping = GROUP_COMM);
	ck_assert_uint_eq(scene_rows(), 2);
	assert_shown(0, COL_GROUP, "cc");
	assert_figure(0, COL_PROCESSES, 3);
	assert_figure(0, COL_REMOTE_PCT, 50);
	scene_show(view_processes,
		   .focus = { .grouping = GROUP_COMM, .group = table->rows.items[0]->key });
	assert_near(scene_sum(COL_PID), 1 + 2 + 3);
}

TEST(the_trend_has_a_gap_for_an_idle_interval_and_is_forgotten_in_the_end)
{
	static const int remote[] = { 0, 7, -1, 3 };
	struct trends trends = { 0 };
	uint64_t key;

	scene_start(WITH_IBS);
	for (size_t i = 0; i < ARRAY_SIZE(remote); i++) {
		if (remote[i] >= 0) {
			scene_loads(remote[i], .node = 1);
			scene_loads(7 - remote[i], .node = 0);
		}
		scene_close();
		trends_advance(&trends);
		trends_note(&trends, scene_show(view_processes));
	}
	key = scene_show(view_processes, .trends = &trends)->rows.items[0]->key;
	assert_shown(0, COL_TREND, "        ▁█ ▄");
	for (int i = 0; i < TREND_LENGTH; i++) {
		ck_assert_ptr_nonnull(trends_of(&trends, key));
		trends_advance(&trends);
	}
	ck_assert_ptr_null(trends_of(&trends, key));
	trends_free(&trends);
}

/* How each line starts: numatop's own columns follow NumaTOP's. */
/* clang-format off */
static const struct {
	const struct view *view;
	enum chain_event event;
	bool area, thread;
	const char *lines[16];
} dumps[] = {
	{ &view_distribution,
	  .lines = { "*** Memory access node distribution overview (pid: 100, interval: 1.0s)",
		     " NODE       ACCESS%%        LAT(ns)", "    0           50.0            100",
		     "    1           50.0            260" } },
	{ &view_area_runs, .area = true,
	  .lines = { "*** Break down of memory area for physical memory on node (interval: 1.0s)",
		     "*** Memory area(100000, 64K), process(100)" } },
	{ &view_callchains, CHAIN_LMA,
	  .lines = { "*** Call-chain when process generates \"LMA\" (pid: 100, interval: 1.0s)",
		     "Call-chain list:", "", "<- call-chain 1: ->", "[hot]", "0xa000", "0xc000", "",
		     "<- call-chain 2: ->", "[cold]", "0xd000", "" } },
	{ &view_callchains, CHAIN_INSTRUCTIONS, .thread = true,
	  .lines = { "*** Call-chain when thread generates \"IR\" (lwpid: 100, interval: 1.0s)",
		     "<- Detecting call-chain ... -> " } },
	{ &view_callchains, .area = true,
	  .lines = { "*** Call-chain when process accesses the memory area (pid: 100) (interval: 1.0s)",
		     "            ADDR    SIZE   ACCESS%%    LAT(ns)                              DESC",
		     "          100000     64K       90.0        189                            [heap]",
		     "", "Call-chain list:", "", "<- call-chain 1: ->", "[hot]", "0xa000", "0xc000",
		     "", "<- call-chain 2: ->", "[hot]", "0xb000", "0xc000", "" } },
	{ &view_occupancy,
	  .lines = { "*** Monitoring a process with LLC occupancy (interval: 1.0s)",
		     "       PID           PROC     RMA(K)     LMA(K)    LLC.OCCUPANCY(MB)      CPU%%",
		     "      *100         player      ~40.0      ~60.0                    -          -" } },
	{ &view_bandwidth, .thread = true,
	  .lines = { "*** Monitoring a thread with memory bandwidth (interval: 1.0s)",
		     "       LWP           PROC    RMA(K)    LMA(K)   MBAND.TOTAL   MBAND.LOCAL     CPU%%",
		     "      *100         player     ~40.0     ~60.0             -             -         -" } },
};
/* clang-format on */

TEST_EACH(the_dump_has_the_layout_of_the_original, dumps)
{
	const struct snapshot *snapshot = play();
	struct focus focus = { .process = snapshot->processes.items[0].serial, .pid = SCENE_PID };
	AUTO_FREE char *text = NULL;
	struct membuf buffer;
	char *rest;

	if (dumps[_i].thread) {
		focus.thread = snapshot->threads.items[0].serial;
		focus.tid = SCENE_PID;
	}
	if (dumps[_i].area) {
		focus.area = scene_show(view_areas)->rows.items[0]->area->serial;
		focus.start = HEAP;
		focus.end = HEAP + AREA_BYTES;
	}
	print_dump(membuf_open(&buffer),
		   scene_show(*dumps[_i].view, .focus = focus, .event = dumps[_i].event));
	text = membuf_close(&buffer);
	rest = text;
	ck_assert_str_eq(strsep(&rest, "\n"), "");
	for (size_t i = 0; i < ARRAY_SIZE(dumps[_i].lines) && dumps[_i].lines[i]; i++) {
		const char *wanted = dumps[_i].lines[i], *line = strsep(&rest, "\n");

		ck_assert_msg(line && strncmp(line, wanted, MAX(strlen(wanted), 1)) == 0,
			      "'%s' does not start with '%s'", line, wanted);
	}
	ck_assert_pstr_eq(rest, "");
}
