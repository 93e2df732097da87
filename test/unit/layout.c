/* Which node --what-if gives each thread: teams, helpers, ranks, and threads that start again. */
#include "common/model/merge_tasks.h"
#include "common/sys/ranks.h"
#include "common/table/what_if.h"
#include "test/unit/scene.h"

#include <math.h>

#define PAGE UINT64_C(4096)
#define HEAP UINT64_C(0x7f0000000000)
#define MAIN SCENE_PID

static void add_process(int pid)
{
	scene_event(EVENT_MAP, .pid = pid, .tid = pid,
		    .mapping = { HEAP, HEAP + 4096 * PAGE, .name = "" });
}

static void start(void)
{
	scene_start(WITH_IBS);
	scene_event(EVENT_OBJECT, .object.event = OBJECT_WATCHING);
	add_process(MAIN);
}

static void spawn(int pid, int tid)
{
	scene_event(EVENT_FORK, .pid = pid, .tid = tid, .parent = { pid, pid });
}

static void finish(int tid)
{
	scene_event(EVENT_EXIT, .pid = MAIN, .tid = tid);
}

/* Each part of the data is one page, with a gap after it. */
static uint64_t part(int number)
{
	return HEAP + 64 * PAGE * (uint64_t)number;
}

static void touch(int pid, int tid, int number)
{
	scene_event(EVENT_OBJECT, .pid = pid, .tid = tid,
		    .object = { OBJECT_TOUCH, 1, part(number), PAGE });
}

static void use(int pid, int tid, int number, int count)
{
	scene_loads(count, .pid = pid, .tid = tid, .addr = part(number));
}

/* NAN if there is no figure. */
static double predicted(int nodes, enum layout_kind layout)
{
	const struct table *table = scene_show(view_processes, .what_if = nodes, .layout = layout);
	const struct value value = column_read(COL_WHATIF_PCT, table, &table->total);

	return value.known ? value.number : NAN;
}

/* Each of four threads fills a quarter, and then uses that of the thread `flip` away by XOR. */
static void exchange(const int tids[4], int flip)
{
	for (int i = 0; i < 4; i++)
		touch(MAIN, tids[i], i);
	for (int i = 0; i < 4; i++)
		use(MAIN, tids[i], i ^ flip, 100);
}

static void spawn_all(int from, int until)
{
	for (int tid = from; tid < until; tid++)
		spawn(MAIN, tid);
}

TEST(neighbouring_threads_share_a_node_unless_the_layout_is_cyclic)
{
	start();
	spawn_all(101, 104);
	for (int flip = 1; flip <= 2; flip++) {
		exchange((int[]){ MAIN, 101, 102, 103 }, flip);
		scene_close();
		assert_near(predicted(2, LAYOUT_BLOCKS), flip == 1 ? 0 : 100);
		assert_near(predicted(2, LAYOUT_CYCLIC), flip == 1 ? 100 : 0);
		assert_near(predicted(4, LAYOUT_BLOCKS), 100);
	}
}

TEST(threads_are_in_the_order_of_their_starts_when_their_ids_wrap_around)
{
	start();
	spawn(MAIN, 32767);
	spawn_all(50, 52);
	exchange((int[]){ MAIN, 32767, 50, 51 }, 1);
	scene_close();
	assert_near(predicted(2, LAYOUT_BLOCKS), 0);
}

TEST(idle_helpers_do_not_shift_the_blocks)
{
	start();
	spawn_all(101, 110);
	for (int tid = 101; tid < 107; tid++) {
		touch(MAIN, tid, tid - 90);
		use(MAIN, tid, tid - 90, 2);
	}
	exchange((int[]){ MAIN, 107, 108, 109 }, 1);
	scene_close();
	assert_near(predicted(2, LAYOUT_BLOCKS), 0);
}

TEST(a_long_serial_phase_leaves_the_workers_their_nodes)
{
	start();
	spawn_all(101, 116);
	touch(MAIN, MAIN, 0);
	use(MAIN, MAIN, 0, 840);
	for (int i = 0; i < 16; i++)
		use(MAIN, MAIN + i, 0, 10);
	scene_close();
	assert_near(predicted(2, LAYOUT_BLOCKS), 8);
}

TEST_TIMES(a_thread_that_does_little_is_a_worker_only_if_it_works_on_allocated_data, 2)
{
	static const uint64_t chain[] = { 0x401000 };

	start();
	spawn(MAIN, 101);
	scene_event(EVENT_MAP, .pid = MAIN, .tid = MAIN,
		    .mapping = { 0x400000, 0x402000, .name = "", .executable = true });
	if (_i)
		scene_event(
			EVENT_OBJECT, .pid = MAIN, .tid = MAIN,
			.object = { OBJECT_BLOCK, 0, part(0), PAGE, .chain = chain, .depth = 1 });
	touch(MAIN, MAIN, 0);
	use(MAIN, MAIN, 0, 970);
	use(MAIN, 101, 0, 30);
	scene_close();
	if (_i)
		assert_near(predicted(2, LAYOUT_BLOCKS), 3);
	else
		ck_assert(isnan(predicted(2, LAYOUT_BLOCKS)));
}

TEST(a_thread_that_worked_only_before_the_interval_keeps_its_place)
{
	start();
	spawn_all(101, 104);
	exchange((int[]){ MAIN, 101, 102, 103 }, 0);
	scene_close();
	use(MAIN, MAIN, 1, 100);
	use(MAIN, 101, 0, 100);
	use(MAIN, 102, 3, 100);
	scene_close();
	assert_near(predicted(2, LAYOUT_BLOCKS), 0);
	assert_figure(0, COL_WHATIF_PCT, 0);
	ck_assert_ptr_null(scene_show(view_processes, .what_if = 2)->notice);
}

/* Four new threads. The first `early` of them end before the next one starts. */
static void run_phase(int first, int early, bool touches, int flip)
{
	for (int i = 0; i < 4; i++) {
		spawn(MAIN, first + i);
		if (touches)
			touch(MAIN, first + i, i);
		use(MAIN, first + i, i ^ flip, 1);
		for (int ended = 0; i == early - 1 && ended < early; ended++)
			finish(first + ended);
	}
	for (int i = early; i < 4; i++)
		finish(first + i);
}

TEST(threads_that_start_again_keep_their_places_even_if_some_end_early)
{
	for (int flip = 0; flip <= 2; flip += 2) {
		start();
		run_phase(1000, 1, true, 0);
		for (int phase = 1; phase < 10; phase++)
			run_phase(1000 + 4 * phase, phase % 4, false, flip);
		scene_close();
		assert_near(predicted(2, LAYOUT_BLOCKS), 45 * flip);
		assert_near(predicted(4, LAYOUT_BLOCKS), 45 * flip);
		scene_end();
	}
}

TEST(so_they_do_if_nobody_waits_for_the_last_ones_to_exit)
{
	start();
	for (int phase = 0, first = 1000; phase < 12; phase++, first += 4) {
		spawn_all(first, first + 4);
		scene_wait(phase % 2 ? 20000 : 4000000);
		for (int i = 1; phase && i <= 1 + phase % 2 * 3; i++)
			finish(first - i);
		for (int i = 0; i < 4; i++) {
			if (!phase)
				touch(MAIN, first + i, i);
			use(MAIN, first + i, i, 10);
		}
		scene_wait(5000000);
		for (int i = 0; phase % 2 && i < 3; i++)
			finish(first + i);
	}
	scene_close();
	assert_near(predicted(4, LAYOUT_BLOCKS), 0);
	ck_assert_ptr_null(scene_show(view_processes, .what_if = 4)->notice);
}

TEST(so_they_do_around_a_lone_thread_and_a_helper_that_starts_with_them)
{
	start();
	run_phase(1000, 0, true, 0);
	spawn(MAIN, 1500);
	finish(1500);
	run_phase(1600, 0, false, 0);
	spawn(MAIN, 1700);
	for (int phase = 0; phase < 4; phase++)
		run_phase(2000 + 4 * phase, 0, false, 0);
	scene_close();
	assert_near(predicted(4, LAYOUT_BLOCKS), 0);
}

TEST(so_they_do_once_they_have_been_merged)
{
	const int phases = MOST_EXITED_THREADS;

	start();
	run_phase(1000, 0, true, 0);
	for (int phase = 1; phase < phases; phase++) {
		run_phase(1000 + 4 * phase, phase % 7 ? 0 : 2, false, phase % 2 ? 2 : 1);
		if (phase % 500 == 0)
			scene_accumulate();
	}
	ck_assert_uint_lt(scene_accumulate()->threads.count, MOST_EXITED_THREADS + 10);
	assert_near(predicted(2, LAYOUT_BLOCKS), 50);
	ck_assert_ptr_null(scene_show(view_processes, .what_if = 2)->notice);
}

TEST(too_few_threads_give_no_figure_and_a_notice_of_how_many_it_takes)
{
	start();
	spawn_all(101, 103);
	touch(MAIN, MAIN, 0);
	use(MAIN, MAIN, 0, 1000);
	use(MAIN, 102, 0, 5);
	scene_close();
	ck_assert(isnan(predicted(2, LAYOUT_BLOCKS)));
	assert_has(scene_show(view_objects, .what_if = 2)->notice,
		   "1 busy thread, too few for 2 nodes. Run it with at least 2");
	use(MAIN, MAIN, 0, 100);
	use(MAIN, 101, 0, 100);
	scene_close();
	assert_near(predicted(2, LAYOUT_BLOCKS), 50);
	ck_assert(isnan(predicted(8, LAYOUT_BLOCKS)));
	assert_has(what_if_why_unsure(scene_show(view_processes, .what_if = 8)),
		   "OMP_NUM_THREADS=8");
}

/* Its main thread fills what both of its threads use. */
static void run_rank(int pid, int local, int local_size)
{
	add_process(pid);
	scene_event(EVENT_RANK, .pid = pid, .rank = { 10 + local, 20, local, local_size });
	spawn(pid, pid + 1);
	touch(pid, pid, 0);
	use(pid, pid, 0, 100);
	use(pid, pid + 1, 0, 100);
	scene_event(EVENT_EXIT, .pid = pid);
}

TEST(a_rank_that_has_a_node_to_itself_may_fill_its_memory_with_one_thread)
{
	start();
	run_rank(300, 0, 2);
	run_rank(200, 1, 2);
	scene_close();
	assert_near(predicted(2, LAYOUT_BLOCKS), 0);
	assert_near(predicted(4, LAYOUT_BLOCKS), 50);
	assert_near(predicted(2, LAYOUT_CYCLIC), 50);
	assert_figure(scene_find(COL_PID, "200"), COL_RANK, 11);
	assert_has(scene_show(view_processes, .what_if = 8)->notice, "OMP_NUM_THREADS=4");
}

TEST(a_rank_knows_its_place_without_the_others)
{
	start();
	for (int local = 0; local < 3; local++) {
		run_rank(200 + 10 * local, local, 3);
		scene_close();
		/* Of six threads, the first three have node 0. */
		assert_near(predicted(2, LAYOUT_BLOCKS), local == 1 ? 50 : 0);
	}
}

TEST(a_few_samples_do_not_prove_that_the_threads_are_too_few)
{
	start();
	touch(MAIN, MAIN, 0);
	use(MAIN, MAIN, 0, 3);
	scene_close();
	ck_assert(isnan(predicted(2, LAYOUT_BLOCKS)));
	ck_assert_ptr_null(what_if_why_unsure(scene_show(view_processes, .what_if = 2)));
}

TEST(a_page_with_no_first_touch_is_not_put_down_to_a_lack_of_samples)
{
	start();
	use(MAIN, MAIN, 0, 100);
	use(MAIN, 101, 0, 100);
	scene_close();
	assert_has(what_if_why_unsure(scene_show(view_processes, .what_if = 2)),
		   "leaves out 100% of the accesses. The release that recorded this");
}

static void assert_rank(char *const *environment, struct mpi_rank wanted)
{
	const struct mpi_rank found = ranks_parse(environment);

	ck_assert_mem_eq(&found, &wanted, sizeof(found));
}

#define SLURM_STEP "SLURM_PROCID=9", "SLURM_STEP_NUM_TASKS=11", "SLURM_LOCALID=1", "SLURM_NODEID=2"

TEST(each_launcher_has_its_variables_and_mpi_prevails_over_slurm)
{
	assert_rank((char *[]){ SLURM_STEP, "SLURM_STEP_TASKS_PER_NODE=4(x2),3", NULL },
		    (struct mpi_rank){ 9, 11, 1, 3 });
	assert_rank((char *[]){ SLURM_STEP, "SLURM_STEP_TASKS_PER_NODE=4(x2),3", "PMI_RANK=5",
				"PMI_SIZE=8", "MPI_LOCALRANKID=1", "MPI_LOCALNRANKS=4", NULL },
		    (struct mpi_rank){ 5, 8, 1, 4 });
	assert_rank((char *[]){ "OMPI_COMM_WORLD_RANK=3", "OMPI_COMM_WORLD_SIZE=4",
				"OMPI_COMM_WORLD_LOCAL_RANK=1", "OMPI_COMM_WORLD_LOCAL_SIZE=2",
				NULL },
		    (struct mpi_rank){ 3, 4, 1, 2 });
}

TEST(a_batch_script_is_no_rank_and_neither_is_nonsense)
{
	static char *const lists[] = { "SLURM_TASKS_PER_NODE=4(x3)",
				       "SLURM_STEP_TASKS_PER_NODE=4(x2)",
				       "SLURM_STEP_TASKS_PER_NODE=4(x",
				       "SLURM_STEP_TASKS_PER_NODE=1(x3)",
				       "SLURM_STEP_TASKS_PER_NODE=99999999999999999999(x3)" };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		assert_rank((char *[]){ SLURM_STEP, lists[i], NULL }, (struct mpi_rank){ 0 });
}
