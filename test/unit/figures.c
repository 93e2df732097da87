/* What each figure means, from samples to a row. */
#include "common/table/notes.h"
#include "common/util/clock.h"
#include "common/views/views.h"
#include "test/unit/scene.h"

static const struct snapshot *show_processes(void)
{
	const struct snapshot *snapshot = scene_close();

	scene_show(view_processes);
	return snapshot;
}

static void assert_note(const struct snapshot *snapshot, const char *part)
{
	struct notes notes;

	notes_collect(&notes, snapshot);
	ck_assert_uint_ge(notes.lines.count, 1);
	assert_has(notes.lines.items[0], part);
	notes_free(&notes);
}

TEST(latency_is_over_loads_from_memory_only)
{
	scene_start(WITH_IBS);
	scene_loads(60, .level = LEVEL_L1);
	scene_loads(20, .level = LEVEL_L3, .latency = 50);
	scene_loads(10, .level = LEVEL_REMOTE_CACHE, .latency = 900, .node = 1);
	scene_loads(10, .latency = 500);
	scene_samples(3, .op = OP_STORE, .latency = 70, .node = 1);
	scene_samples(2, .op = OP_PREFETCH, .latency = 9000, .node = 1);
	show_processes();
	assert_figure(0, COL_LATENCY_CYCLES, 500);
	assert_figure(0, COL_P50_CYCLES, 500);
	assert_figure(0, COL_P99_CYCLES, 500);
	assert_figure(0, COL_SAMPLES, 105);
	assert_figure(0, COL_LOCAL, 10);
	assert_figure(0, COL_REMOTE, 0);
	assert_figure(0, COL_REMOTE_CACHE, 10);
}

TEST(a_row_of_cache_hits_has_no_share_and_no_latency)
{
	scene_start(WITH_IBS);
	scene_loads(50, .level = LEVEL_L2, .latency = 14);
	show_processes();
	assert_unmeasured(0, COL_REMOTE_PCT);
	assert_unmeasured(0, COL_MARGIN);
	assert_unmeasured(0, COL_CROSS_SOCKET_PCT);
	assert_unmeasured(0, COL_LATENCY_CYCLES);
	assert_unmeasured(0, COL_P50_CYCLES);
}

TEST(shares_and_means_weigh_by_period_and_counts_do_not)
{
	scene_start(WITH_IBS);
	scene_loads(30, .period = 1000, .latency = 200);
	scene_loads(10, .period = 9000, .latency = 600, .node = 1);
	show_processes();
	assert_figure(0, COL_LOCAL, 30);
	assert_figure(0, COL_REMOTE, 10);
	assert_figure(0, COL_REMOTE_PCT, 75);
	assert_figure(0, COL_LATENCY_CYCLES, 500);
	assert_figure(0, COL_LOCAL_CYCLES, 200);
	assert_figure(0, COL_REMOTE_CYCLES, 600);
	assert_figure(0, COL_P50_CYCLES, 600);
}

TEST(cycles_become_time_at_the_clock_of_their_own_cpu)
{
	struct cpu_report slow = scene_report(0), fast = scene_report(0);

	scene_start(WITH_IBS);
	scene_loads(1, .latency = 400);
	show_processes();
	assert_unmeasured(0, COL_LATENCY_NS);

	slow.clock_hz = 2e9;
	fast.clock_hz = 4e9;
	scene_loads(1, .cpu = 0, .latency = 400);
	scene_loads(1, .cpu = 1, .latency = 400, .node = 1);
	scene_event(EVENT_CPU, .cpu = 0, .report = slow);
	scene_event(EVENT_CPU, .cpu = 1, .report = fast);
	show_processes();
	assert_figure(0, COL_LOCAL_NS, 200);
	assert_figure(0, COL_REMOTE_NS, 100);
	assert_figure(0, COL_LATENCY_NS, 150);
}

TEST(percentiles_are_right_to_a_sixteenth)
{
	scene_start(WITH_IBS);
	for (uint32_t latency = 2000; latency; latency--)
		scene_loads(1, .latency = latency, .node = (int)latency % 2);
	show_processes();
	assert_figure(0, COL_LATENCY_CYCLES, 1000.5);
	ck_assert_double_eq_tol(scene_number(0, COL_P50_CYCLES), 1000, 1000.0 / 16);
	ck_assert_double_eq_tol(scene_number(0, COL_P99_CYCLES), 1980, 1980.0 / 16);
}

/* Half the width of 95% Wilson intervals: 40.38 to 59.62, 0 to 27.75, and 22.42 to 27.78. */
static const struct {
	int local, remote;
	double margin;
	bool thin;
} margins[] = { { 50, 50, 9.62 }, { 10, 0, 13.88, true }, { 750, 250, 2.68 } };

TEST_EACH(the_margin_is_the_wilson_interval, margins)
{
	scene_start(WITH_IBS);
	scene_loads(margins[_i].local, .node = 0);
	scene_loads(margins[_i].remote, .node = 1);
	show_processes();
	ck_assert_double_eq_tol(scene_number(0, COL_MARGIN), margins[_i].margin, 0.01);
	ck_assert_int_eq(scene_value(0, COL_REMOTE_PCT).thin, margins[_i].thin);
}

TEST(one_heavy_sample_makes_a_share_thin)
{
	scene_start(WITH_IBS);
	scene_loads(100, .period = 1000);
	scene_loads(1, .period = 100000, .node = 1);
	show_processes();
	assert_figure(0, COL_REMOTE_PCT, 50);
	ck_assert(scene_value(0, COL_REMOTE_PCT).thin);
	ck_assert_double_gt(scene_number(0, COL_MARGIN), 30);
}

static const unsigned int sources[] = { WITH_COUNTERS, WITH_IBS, WITH_TIMER };

TEST_EACH(an_all_remote_process_sorts_first, sources)
{
	scene_start(sources[_i]);
	scene_samples(1, .pid = 1, .op = OP_OTHER);
	scene_loads(10, .pid = 2, .node = 0);
	scene_loads(90, .pid = 2, .node = 1);
	scene_loads(40, .pid = 3, .node = 1);
	if (sources[_i] == WITH_COUNTERS) {
		scene_samples(10, .pid = 2, .measure = MEASURE_LMA);
		scene_samples(90, .pid = 2, .measure = MEASURE_RMA);
		scene_samples(40, .pid = 3, .measure = MEASURE_RMA);
	}
	scene_close();
	scene_show(view_processes, .sort = COL_RMA_PER_LMA);
	assert_figure(0, COL_PID, 3);
	assert_figure(0, COL_REMOTE_PCT, 100);
	assert_figure(1, COL_PID, 2);
	if (sources[_i] != WITH_TIMER) {
		ck_assert_double_gt(scene_number(0, COL_RMA_PER_LMA), 1e9);
		assert_figure(1, COL_RMA_PER_LMA, 9);
	}

	/* What was not measured is last in either direction. */
	scene_show(view_processes, .sort = COL_REMOTE_PCT, .reversed = true);
	assert_figure(0, COL_PID, 2);
	assert_figure(2, COL_PID, 1);
}

TEST(the_node_of_the_page_overrules_the_hardware)
{
	scene_start(WITH_IBS);
	scene_loads(1, .node = 0, .flags = SAMPLE_SAID_REMOTE);
	scene_loads(2, .node = NO_NODE);
	scene_loads(10, .node = 1);
	scene_loads(20, .node = NO_NODE, .flags = SAMPLE_SAID_REMOTE);
	scene_loads(40, .node = 1, .level = LEVEL_CXL);
	show_processes();
	assert_figure(0, COL_LOCAL, 3);
	assert_figure(0, COL_REMOTE, 70);
}

TEST(ticks_give_shares_of_time_and_no_latency)
{
	scene_start(WITH_TIMER);
	scene_loads(10, .node = 0);
	scene_samples(30, .op = OP_STORE, .node = 1);
	scene_loads(10, .node = NO_NODE);
	scene_samples(45, .op = OP_OTHER);
	scene_samples(5, .op = OP_UNRESOLVED);
	scene_event(EVENT_PROBE, .probe = { 0, 0, 100 });
	scene_event(EVENT_PROBE, .probe = { 0, 1, 200 });
	scene_event(EVENT_PROBE, .probe = { 1, 0, 999 });
	ck_assert_uint_eq(show_processes()->counts.unresolved, 5);
	assert_figure(0, COL_REMOTE_PCT, 75);
	assert_figure(0, COL_MEMORY_TIME_PCT, 50);
	assert_figure(0, COL_PROBE_NS, 175);
	assert_unmeasured(0, COL_LATENCY_NS);
	assert_unmeasured(0, COL_KERNEL_PCT);
	assert_unmeasured(0, COL_RMA);
}

TEST(the_cost_of_a_miss_waits_for_the_pairs_that_matter)
{
	scene_start(WITH_TIMER);
	scene_loads(10, .node = 0);
	scene_loads(10, .node = 1);
	scene_event(EVENT_PROBE, .probe = { 0, 0, 100 });
	show_processes();
	assert_unmeasured(0, COL_PROBE_NS);
}

TEST(counters_are_charged_to_the_task_that_raised_them)
{
	scene_start(WITH_COUNTERS);
	scene_samples(3, .pid = 1, .measure = MEASURE_RMA, .period = 20000);
	scene_samples(1, .pid = 1, .measure = MEASURE_LMA, .period = 30000);
	scene_samples(6, .pid = 1, .measure = MEASURE_CYCLES, .period = 1000000);
	scene_samples(4, .pid = 1, .measure = MEASURE_INSTRUCTIONS, .period = 500000);
	scene_samples(1, .pid = 2, .measure = MEASURE_LMA, .period = 7000);
	ck_assert_uint_eq(show_processes()->counts.total, 0);
	assert_figure(0, COL_RMA, 60000);
	assert_figure(0, COL_LMA, 30000);
	assert_figure(0, COL_CPI, 3);
	assert_figure(0, COL_RPI, 30);
	assert_shown(0, COL_RMA, "60.0");
	assert_figure(1, COL_RMA, 0);
	assert_figure(1, COL_LMA, 7000);
	assert_unmeasured(1, COL_CPI);
}

TEST(a_cpu_that_missed_samples_is_scaled_up)
{
	struct cpu_report report = scene_report(0);
	const struct snapshot *snapshot;

	scene_start(WITH_IBS);
	report.coverage[MEASURE_MEMORY] = 0.25F;
	scene_loads(100, .cpu = 0, .node = 0);
	scene_loads(100, .cpu = 1, .node = 1);
	scene_event(EVENT_CPU, .cpu = 1, .report = report);
	scene_event(EVENT_LOST, .cpu = 1, .lost = 300);
	snapshot = show_processes();
	assert_figure(0, COL_REMOTE, 100);
	assert_figure(0, COL_REMOTE_PCT, 80);
	assert_shown(0, COL_RMA, "~400.0");
	assert_shown(0, COL_LMA, "~100.0");
	assert_note(snapshot, "Only 40% of the time was sampled (lost samples)");
}

TEST(a_counter_that_never_ran_is_not_zero)
{
	struct cpu_report report = scene_report(0);

	scene_start(WITH_TIMER | CAN_COUNT_ANY);
	report.coverage[MEASURE_RMA] = 0;
	for (int cpu = 0; cpu <= 1; cpu++) {
		scene_loads(1, .pid = 1 + cpu, .cpu = cpu);
		scene_samples(1, .pid = 1 + cpu, .cpu = cpu, .measure = MEASURE_LMA);
	}
	scene_event(EVENT_CPU, .cpu = 1, .report = report);
	show_processes();
	assert_figure(0, COL_RMA, 0);
	assert_unmeasured(1, COL_RMA);
	assert_unmeasured(1, COL_RMA_PER_LMA);
	assert_figure(1, COL_LMA, SCENE_PERIOD);
}

TEST(a_source_that_never_ran_gives_no_counts_of_fills)
{
	scene_start(WITH_IBS);
	for (int cpu = 0; cpu < 4; cpu++) {
		struct cpu_report report = scene_report(cpu / 2);

		report.coverage[MEASURE_MEMORY] = 0;
		scene_event(EVENT_CPU, .cpu = cpu, .report = report);
	}
	scene_event(EVENT_RUNTIME, .pid = 1, .runtime.ns = NS_PER_S);
	assert_note(show_processes(), "another profiler holds the ibs unit");
	assert_unmeasured(0, COL_RMA);
}

TEST(a_node_that_is_not_sampled_has_no_counts_of_fills)
{
	struct cpu_report report = scene_report(1);

	scene_start(WITH_COUNTERS);
	report.sampled = false;
	scene_event(EVENT_CPU, .cpu = 2, .report = report);
	scene_event(EVENT_CPU, .cpu = 3, .report = report);
	scene_close();
	scene_show(view_nodes);
	assert_figure(0, COL_RMA, 0);
	assert_unmeasured(1, COL_RMA);
}

TEST(remote_within_a_socket_is_told_from_across_sockets)
{
	scene_start_on(WITH_IBS,
		       (struct scene_node[]){ { 0, "0", 0 }, { 1, "1", 0 }, { 2, "2", 1 }, { 0 } });
	scene_loads(20, .node = 0, .flags = SAMPLE_KERNEL);
	scene_loads(50, .node = 1);
	scene_loads(10, .node = 2);
	scene_loads(20, .node = 2, .flags = SAMPLE_KERNEL);
	show_processes();
	assert_figure(0, COL_REMOTE_PCT, 80);
	assert_figure(0, COL_CROSS_SOCKET_PCT, 30);
	assert_figure(0, COL_KERNEL_PCT, 25);
}

TEST_EACH(all_accesses_from_a_node_without_memory_are_remote, sources)
{
	scene_start_on(sources[_i],
		       (struct scene_node[]){ { 0, "0" }, { 1, "1", .no_memory = true }, { 0 } });
	scene_loads(5, .cpu = 1, .node = 0);
	scene_loads(5, .cpu = 1, .node = NO_NODE);
	assert_note(show_processes(), "Node 1 has no memory");
	assert_figure(0, COL_REMOTE, 10);
	assert_figure(0, COL_REMOTE_PCT, 100);
}

TEST(nodes_keep_their_sparse_ids)
{
	scene_start_on(WITH_IBS, (struct scene_node[]){
					 { 0, "0-511" }, { 2, "" }, { 33, "512,4095" }, { 0 } });
	scene_loads(1, .cpu = 4095, .node = 33);
	scene_loads(3, .cpu = 4095, .node = 2);
	scene_close();
	scene_show(view_nodes);
	assert_shown(0, COL_CPUS, "0-511");
	assert_figure(1, COL_NODE, 2);
	assert_figure(1, COL_SERVED_PCT, 75);
	assert_unmeasured(1, COL_CPU_PCT);
	assert_figure(2, COL_NODE, 33);
	assert_shown(2, COL_CPUS, "512,4095");
	assert_figure(2, COL_REMOTE_PCT, 75);
}

TEST(cpu_share_is_of_the_machine_the_thread_or_the_node)
{
	struct cpu_report busy = scene_report(0), idle = scene_report(0);

	scene_start(WITH_IBS);
	busy.busy_ns = busy.known_ns = idle.known_ns = NS_PER_S;
	scene_event(EVENT_RUNTIME, .pid = 1, .runtime.ns = NS_PER_S);
	scene_event(EVENT_RUNTIME, .pid = 1, .tid = 2, .runtime.ns = 600 * NS_PER_MS);
	scene_event(EVENT_CPU, .cpu = 0, .report = busy);
	scene_event(EVENT_CPU, .cpu = 1, .report = idle);
	show_processes();
	assert_figure(0, COL_CPU_PCT, 25);
	assert_figure(0, COL_CORES, 1);
	scene_show(view_threads);
	assert_figure(0, COL_CPU_PCT, 60);
	scene_show(view_nodes);
	assert_figure(0, COL_CPU_PCT, 50);
}

TEST(an_offline_cpu_leaves_its_node)
{
	scene_start(WITH_IBS);
	scene_event(EVENT_CPU, .cpu = 2, .report = { .node = 1 });
	scene_close();
	scene_show(view_nodes);
	assert_shown(1, COL_CPUS, "3");
}

TEST(intervals_start_afresh_unless_they_accumulate)
{
	scene_start(WITH_IBS);
	scene_loads(30, .node = 0);
	scene_accumulate();
	scene_loads(10, .node = 1);
	assert_near(show_processes()->seconds, 2);
	assert_figure(0, COL_REMOTE_PCT, 25);
	scene_loads(10, .node = 1);
	assert_near(show_processes()->seconds, 1);
	assert_figure(0, COL_REMOTE_PCT, 100);
}

static const struct view *const views[] = { &view_processes, &view_normalised, &view_threads,
					    &view_areas,     &view_nodes,      &view_task_nodes };

/* Varied enough to overflow the model's table of open cells. */
TEST_EACH(the_rows_of_every_view_add_up, views)
{
	const int total = 60000;
	unsigned int seed = 1;
	int remote = 0;

	scene_start(WITH_IBS);
	scene_map(0x1000, 0x2000, "[heap]");
	scene_map(0x2000, 0x3000, "");
	for (int i = 0; i < total; i++) {
		const int pid = SCENE_PID + rand_r(&seed) % 3, tid = pid * 100 + rand_r(&seed) % 40;
		const int cpu = rand_r(&seed) % 4, node = rand_r(&seed) % 2;

		remote += node != cpu / 2;
		scene_loads(1, .pid = pid, .tid = tid, .cpu = cpu, .node = node,
			    .addr = 0x1000 + (uint64_t)i % 0x3000,
			    .latency = 1 + (uint32_t)i % 997);
	}
	scene_close();
	scene_show(*views[_i]);
	assert_near(scene_sum(COL_SAMPLES), total);
	assert_near(scene_sum(COL_REMOTE), remote);
	assert_near(scene_sum(COL_LOCAL), total - remote);
	assert_near(scene_sum(COL_ACCESS_PCT), 100);
}

TEST(a_focus_or_a_search_narrows_the_rows)
{
	const struct table *table;
	uint64_t serial;

	scene_start(WITH_IBS);
	scene_name(1, "Redis");
	scene_name(2, "other");
	scene_loads(1, .pid = 1, .tid = 1);
	scene_loads(3, .pid = 1, .tid = 5, .cpu = 2);
	scene_loads(50, .pid = 2);
	scene_close();
	table = scene_show(view_processes, .search = "redis");
	ck_assert_uint_eq(scene_rows(), 1);
	serial = table->rows.items[0]->process->serial;

	scene_show(view_threads, .focus.process = serial);
	ck_assert_uint_eq(scene_rows(), 2);
	assert_figure(scene_find(COL_TID, "5"), COL_ACCESS_PCT, 75);
	scene_show(view_task_nodes, .focus.process = serial);
	assert_figure(0, COL_SERVED_PCT, 100);
	assert_figure(1, COL_REMOTE, 3);
}
