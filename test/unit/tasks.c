/* Which row a sample lands in, as tasks come, change and go. */
#include "common/model/tasks.h"
#include "common/util/clock.h"
#include "common/views/views.h"
#include "test/unit/scene.h"

static void show(const struct view *view)
{
	scene_close();
	scene_show(*view);
}

static void exec(int pid, const char *name)
{
	scene_event(EVENT_EXEC, .pid = pid, .tid = pid, .name = name);
}

TEST(an_exec_starts_a_row_that_inherits_nothing)
{
	scene_start(WITH_IBS);
	scene_name(SCENE_PID, "old");
	scene_map(0x1000, 0x2000, "/old");
	scene_loads(50, .node = 1, .addr = 0x1000);
	scene_wait(NS_PER_S / 10);
	exec(SCENE_PID, "new");
	scene_loads(20, .node = 0, .addr = 0x1000);
	show(&view_processes);
	assert_figure(scene_find(COL_COMM, "old"), COL_REMOTE_PCT, 100);
	assert_shown(scene_find(COL_COMM, "old"), COL_EXITED, "yes");
	assert_figure(scene_find(COL_COMM, "new"), COL_REMOTE_PCT, 0);
	scene_show(view_areas);
	assert_figure(scene_find(COL_NAME, "/old"), COL_SAMPLES, 50);

	scene_loads(1, .node = 0);
	show(&view_processes);
	ck_assert_uint_eq(scene_rows(), 1);
	assert_shown(0, COL_COMM, "new");
}

/* The next process and mapping would take the numbers of any that were freed. */
TEST(shedding_keeps_what_the_waiting_samples_refer_to)
{
	scene_start(WITH_TIMER);
	scene_name(SCENE_PID, "brief");
	scene_map(0x1000, 0x2000, "/first");
	scene_loads(30, .addr = 0x1000, .period = 10 * NS_PER_MS);
	scene_event(EVENT_UNMAP, .pid = SCENE_PID, .mapping = { 0x1000, 0x2000, .name = "" });
	scene_map(0x3000, 0x4000, "/second");
	scene_loads(10, .addr = 0x3000, .period = 10 * NS_PER_MS);
	scene_event(EVENT_EXIT, .pid = SCENE_PID);
	model_shed(scene_sink().context);
	scene_name(SCENE_PID + 1, "next");
	scene_event(EVENT_MAP, .pid = SCENE_PID + 1,
		    .mapping = { 0x1000, 0x2000, .name = "/next" });
	show(&view_processes);
	ck_assert_uint_eq(scene_rows(), 1);
	assert_figure(scene_find(COL_COMM, "brief"), COL_CORES, 0.4);
	scene_show(view_areas);
	assert_figure(scene_find(COL_NAME, "/first"), COL_SAMPLES, 30);
	assert_figure(scene_find(COL_NAME, "/second"), COL_SAMPLES, 10);
}

TEST(run_time_is_divided_at_an_exec)
{
	scene_start(WITH_TIMER);
	scene_name(SCENE_PID, "old");
	scene_loads(30, .period = 10 * NS_PER_MS);
	scene_wait(300 * NS_PER_MS);
	exec(SCENE_PID, "new");
	scene_loads(70, .period = 10 * NS_PER_MS);
	scene_event(EVENT_RUNTIME, .pid = SCENE_PID, .runtime.ns = NS_PER_S);
	show(&view_processes);
	assert_figure(scene_find(COL_COMM, "old"), COL_CORES, 0.3);
	assert_figure(scene_find(COL_COMM, "new"), COL_CORES, 0.7);
}

TEST(even_one_sample_of_a_long_lived_program_is_not_inherited)
{
	scene_start(WITH_IBS);
	scene_name(SCENE_PID, "old");
	scene_wait(NS_PER_S);
	scene_loads(1, .node = 1);
	exec(SCENE_PID, "new");
	scene_loads(20, .node = 0);
	show(&view_processes);
	assert_figure(scene_find(COL_COMM, "new"), COL_REMOTE, 0);
	assert_figure(scene_find(COL_COMM, "old"), COL_REMOTE, 1);
}

TEST(launching_a_program_leaves_no_row_for_the_shell)
{
	scene_start(WITH_IBS);
	scene_name(1, "sh");
	scene_fork(SCENE_PID, 1);
	scene_loads(1, .node = 0);
	exec(SCENE_PID, "job");
	scene_loads(20, .node = 0);
	show(&view_processes);
	ck_assert_uint_eq(scene_rows(), 1);
	assert_shown(0, COL_COMM, "job");
}

TEST(a_rename_keeps_the_row_and_a_thread_renames_only_itself)
{
	scene_start(WITH_IBS);
	scene_name(SCENE_PID, "before");
	scene_loads(20, .tid = 101);
	scene_name(SCENE_PID, "after");
	scene_event(EVENT_NAME, .pid = SCENE_PID, .tid = 101, .name = "worker");
	scene_loads(20, .tid = 102);
	show(&view_processes);
	ck_assert_uint_eq(scene_rows(), 1);
	assert_shown(0, COL_COMM, "after");
	assert_figure(0, COL_SAMPLES, 40);
	scene_show(view_threads);
	assert_shown(scene_find(COL_TID, "101"), COL_COMM, "worker");
	assert_shown(scene_find(COL_TID, "102"), COL_COMM, "after");
}

/* The second run never hears of the exit, as when that record was lost. */
TEST_TIMES(a_reused_pid_is_another_process, 2)
{
	const int pid = 4194303;

	scene_start(WITH_IBS);
	scene_name(1, "parent");
	scene_name(pid, "first");
	scene_loads(3, .pid = pid, .node = 1);
	if (_i == 0)
		scene_event(EVENT_EXIT, .pid = pid);
	scene_fork(pid, 1);
	scene_loads(5, .pid = pid, .node = 0);
	show(&view_processes);
	assert_figure(scene_find(COL_COMM, "first"), COL_SAMPLES, 3);
	assert_figure(scene_find(COL_COMM, "parent"), COL_SAMPLES, 5);
	assert_shown(scene_find(COL_COMM, "parent"), COL_EXITED, "no");
	assert_shown(0, COL_PID, "4194303");
}

TEST(a_late_sample_finds_the_process_of_its_time)
{
	scene_start(WITH_IBS);
	scene_event(EVENT_NAME, .time = 10, .pid = 5, .tid = 5, .name = "first");
	scene_event(EVENT_FORK, .time = 30, .pid = 5, .tid = 5, .parent = { 1, 1 });
	scene_event(EVENT_NAME, .time = 40, .pid = 5, .tid = 5, .name = "second");
	scene_loads(2, .time = 50, .pid = 5);
	scene_loads(7, .time = 20, .pid = 5);
	scene_event(EVENT_EXIT, .time = 25, .pid = 5);
	show(&view_processes);
	assert_figure(scene_find(COL_COMM, "first"), COL_SAMPLES, 7);
	assert_figure(scene_find(COL_COMM, "second"), COL_SAMPLES, 2);
	assert_shown(scene_find(COL_COMM, "second"), COL_EXITED, "no");
}

TEST(a_late_fork_or_name_undoes_nothing)
{
	scene_start(WITH_IBS);
	scene_event(EVENT_NAME, .time = 1, .pid = 1, .tid = 1, .name = "parent");
	scene_loads(1, .time = 30, .pid = 5);
	scene_event(EVENT_NAME, .time = 40, .pid = 5, .tid = 5, .name = "newest");
	scene_event(EVENT_NAME, .time = 20, .pid = 5, .tid = 5, .name = "older");
	scene_event(EVENT_FORK, .time = 10, .pid = 5, .tid = 5, .parent = { 1, 1 });
	scene_loads(1, .time = 50, .pid = 5);
	show(&view_threads);
	ck_assert_uint_eq(scene_rows(), 1);
	assert_shown(0, COL_COMM, "newest");
	assert_figure(0, COL_SAMPLES, 2);
}

TEST(a_late_fork_does_not_bring_back_what_an_exec_unmapped)
{
	scene_start(WITH_IBS);
	scene_event(EVENT_MAP, .time = 1, .pid = 1, .mapping = { 0x1000, 0x2000, .name = "/sh" });
	scene_event(EVENT_EXEC, .time = 20, .pid = 5, .tid = 5, .name = "job");
	scene_event(EVENT_FORK, .time = 10, .pid = 5, .tid = 5, .parent = { 1, 1 });
	scene_loads(1, .time = 30, .pid = 5, .addr = 0x1000);
	show(&view_areas);
	assert_shown(0, COL_NAME, "[unknown]");
}

TEST(an_exited_process_is_shown_once)
{
	scene_start(WITH_TIMER);
	scene_loads(50, .period = 2 * NS_PER_MS);
	scene_event(EVENT_EXIT, .pid = SCENE_PID);
	show(&view_processes);
	assert_shown(0, COL_EXITED, "yes");
	assert_shown(0, COL_CORES, "~0.10");
	show(&view_processes);
	ck_assert_uint_eq(scene_rows(), 0);
}

TEST(exited_tasks_and_their_areas_are_forgotten)
{
	struct tasks tasks;

	tasks_init(&tasks);
	for (int pid = 2; pid < 2000; pid++) {
		const uint64_t time = (uint64_t)pid;
		const struct event life[] = {
			{ time, EVENT_FORK, pid, pid, .parent = { 1, 1 } },
			{ time, EVENT_FORK, pid, pid + 10000, .parent = { pid, pid } },
			{ time, EVENT_MAP, pid, pid, .mapping = { 0x1000, 0x2000, .name = "" } },
			{ time, EVENT_RUNTIME, pid, pid, .runtime.ns = 1 },
			{ time, EVENT_EXIT, pid },
		};

		for (size_t i = 0; i < ARRAY_SIZE(life); i++)
			tasks_apply(&tasks, &life[i]);
		tasks_reset_usage(&tasks);
		tasks_collect(&tasks);
		areas_collect(&tasks.areas, NULL);
	}
	ck_assert_uint_eq(tasks.by_pid.count + tasks.by_tid.count, 0);
	ck_assert_uint_eq(tasks.processes.objects.count, 1);
	ck_assert_uint_eq(tasks.threads.objects.count, 2);
	ck_assert_uint_eq(tasks.areas.pool.objects.count, AREA_FIRST + 1);
	tasks_free(&tasks);
}
