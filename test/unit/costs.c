/* Remote costs, floors and blame, on samples whose users and touchers are known. */
#include "common/sys/maps.h"
#include "common/views/culprit.h"
#include "test/unit/scene.h"

#include <unistd.h>

#define MIB (UINT64_C(1) << 20)
#define HEAP UINT64_C(0x7f0000000000)
#define CODE UINT64_C(0x400000)
#define FIRST SCENE_PID
#define SECOND (SCENE_PID + 1)

static void start(void)
{
	scene_start(WITH_IBS);
	scene_map_code(CODE, CODE + MIB, "/home/x");
	scene_map(HEAP, HEAP + 65536 * MIB, "");
	scene_event(EVENT_OBJECT, .object.event = OBJECT_WATCHING);
}

/* Ranges are in MiB, and each block has a line of its own. */
static void allocate(uint64_t from, uint64_t size)
{
	scene_event(EVENT_OBJECT, .pid = SCENE_PID, .tid = FIRST,
		    .object = { OBJECT_BLOCK, 0, HEAP + from * MIB, size * MIB, 1,
				&(uint64_t){ CODE + 0x1000 + from } });
}

static void touch(int tid, uint64_t from, uint64_t size, uint64_t line, uint64_t caller)
{
	for (uint64_t at = from * MIB; at < (from + size) * MIB; at += 4096)
		scene_event(EVENT_OBJECT, .pid = SCENE_PID, .tid = tid,
			    .object = { OBJECT_TOUCH, 1, HEAP + at, 1, 2,
					(uint64_t[]){ CODE + line, CODE + caller } });
}

static void use(int tid, int count, uint64_t from, uint64_t size)
{
	scene_spray(count, HEAP, from, size, (struct scene_sample){ .op = OP_LOAD, .tid = tid });
}

/* The first thread touches a block, and each uses its half. */
static void misplace(int count, uint64_t from, uint64_t line, uint64_t caller)
{
	allocate(from, 16);
	touch(FIRST, from, 16, line, caller);
	use(FIRST, count, from, 8);
	use(SECOND, count, from + 8, 8);
}

static void assert_about(size_t row, enum column_id column, double wanted, double within)
{
	ck_assert_double_eq_tol(scene_number(row, column), wanted, within);
}

static char *describe(void)
{
	struct table_builder builder = { 0 };
	char *text = culprit_describe(COL_WHATIF_PCT, &builder, scene_snapshot(),
				      (struct query){ .what_if = 2 });

	builder_free(&builder);
	return text;
}

TEST(objects_are_ordered_by_their_part_of_the_remote_cost_and_without_one_by_their_accesses)
{
	start();
	misplace(100, 0, 0x10, 0x100);
	misplace(300, 16, 0x20, 0x200);
	allocate(32, 16);
	touch(FIRST, 32, 16, 0x30, 0x300);
	use(FIRST, 1000, 32, 16);
	scene_close();
	scene_show(view_objects, .what_if = 2);
	assert_figure(0, COL_REMOTE_COST_PCT, 75);
	assert_figure(1, COL_REMOTE_COST_PCT, 25);
	assert_figure(2, COL_REMOTE_COST_PCT, 0);
	scene_show(view_objects);
	assert_unmeasured(0, COL_REMOTE_COST_PCT);
	assert_figure(0, COL_SAMPLES, 1000);
}

TEST(the_measured_cost_orders_objects_and_functions)
{
	start();
	allocate(0, 16);
	allocate(16, 16);
	scene_loads(900, .addr = HEAP, .ip = CODE + 0x10);
	scene_loads(100, .addr = HEAP + 16 * MIB, .node = 1);
	scene_close();
	scene_show(view_objects);
	assert_figure(0, COL_SAMPLES, 100);
	assert_figure(0, COL_REMOTE_COST_PCT, 100);
	scene_show(view_functions);
	assert_figure(0, COL_SAMPLES, 100);
}

TEST(a_table_that_both_threads_read_keeps_its_floor_though_few_of_its_pages_have_two_samples)
{
	start();
	misplace(1000, 0, 0x10, 0x100);
	allocate(16, 256);
	touch(FIRST, 16, 256, 0x20, 0x200);
	use(FIRST, 2000, 16, 256);
	use(SECOND, 2000, 16, 256);
	scene_close();
	scene_show(view_objects, .what_if = 2);
	assert_about(0, COL_WHATIF_FLOOR_PCT, 50, 4);
	assert_figure(0, COL_WHATIF_COPY_PCT, 0);
	assert_about(1, COL_WHATIF_FLOOR_PCT, 0, 1);
	scene_show(view_processes, .what_if = 2);
	assert_about(0, COL_WHATIF_FLOOR_PCT, 100.0 / 3, 3);
}

TEST(the_floor_is_the_share_of_the_lighter_user_and_no_copy_helps_what_is_written)
{
	start();
	allocate(0, 64);
	touch(FIRST, 0, 64, 0x10, 0x100);
	use(FIRST, 800, 0, 64);
	use(SECOND, 3200, 0, 64);
	scene_samples(500, .op = OP_STORE, .tid = SECOND, .addr = HEAP);
	scene_close();
	scene_show(view_objects, .what_if = 2);
	assert_figure(0, COL_WHATIF_PCT, 80);
	assert_about(0, COL_WHATIF_FLOOR_PCT, 20, 2);
	assert_about(0, COL_WHATIF_COPY_PCT, 20, 2);
}

TEST(pages_that_two_blocks_use_in_turn_cannot_suit_both)
{
	start();
	allocate(0, 64);
	touch(FIRST, 0, 64, 0x10, 0x100);
	use(FIRST, 3000, 0, 64);
	allocate(1, 63);
	use(SECOND, 1000, 1, 63);
	scene_close();
	scene_show(view_processes, .what_if = 2);
	assert_about(0, COL_WHATIF_FLOOR_PCT, 25, 3);
}

TEST(a_block_on_freed_pages_is_not_told_to_initialise_them_in_parallel)
{
	AUTO_FREE char *text = NULL;

	start();
	allocate(0, 16);
	touch(FIRST, 0, 16, 0x10, 0x100);
	allocate(0, 16);
	use(FIRST, 200, 0, 8);
	use(SECOND, 200, 8, 8);
	scene_close();
	text = describe();
	assert_has(text, "reuses freed pages");
}

TEST(a_partition_into_many_pieces_has_a_low_floor)
{
	start();
	allocate(0, 64);
	touch(FIRST, 0, 64, 0x10, 0x100);
	for (uint64_t piece = 0; piece < 64; piece++)
		use(piece % 2 ? SECOND : FIRST, 50, piece, 1);
	scene_close();
	scene_show(view_objects, .what_if = 2);
	assert_figure(0, COL_WHATIF_PCT, 50);
	assert_about(0, COL_WHATIF_FLOOR_PCT, 0, 3);
}

/* Samples of rows of 8 pages. Each thread has its half of every row, unless they are `shared`. */
static void use_rows(uint64_t pages, uint64_t pairs, bool shared)
{
	start();
	allocate(0, 64);
	touch(FIRST, 0, 64, 0x10, 0x100);
	for (uint64_t i = 0; i < pages; i++) {
		const uint64_t page = 40 * i + (hash_mix(1, i) >> 20) % 8;
		const bool second = page % 8 >= 4;

		scene_loads(1, .tid = second ? SECOND : FIRST, .addr = HEAP + page * 4096);
		if (i < pairs)
			scene_loads(1, .tid = second != (shared && i % 2) ? SECOND : FIRST,
				    .addr = HEAP + page * 4096 + 64);
	}
	scene_close();
	scene_show(view_objects, .what_if = 2);
}

TEST(a_partition_that_is_finer_than_the_samples_is_told_from_sharing_by_pairs_on_one_page)
{
	for (int shared = 0; shared < 2; shared++) {
		AUTO_FREE char *text = NULL;

		use_rows(400, 20, shared);
		assert_about(0, COL_WHATIF_FLOOR_PCT, shared ? 50 : 0, 7);
		text = describe();
		assert_has(text, shared ? "Several nodes use the same pages"
					: "in parallel would take it from");
		scene_end();
	}
}

TEST(without_enough_pairs_neither_sharing_nor_a_floor_is_claimed_but_copies_still_help)
{
	AUTO_FREE char *text = NULL;

	use_rows(400, 2, false);
	assert_unmeasured(0, COL_WHATIF_FLOOR_PCT);
	assert_figure(0, COL_WHATIF_COPY_PCT, 0);
	text = describe();
	assert_has(text, "too few to tell whether another first touch would help, but a copy");
}

/* An address in the line that calls it. */
__attribute__((noinline)) static uint64_t this_line(void)
{
	__asm__ volatile("");
	return (uintptr_t)__builtin_return_address(0) - 1;
}

/* Gives the scene this program's code, which has lines. */
static void map_own_code(void)
{
	AUTO(maps_free) struct maps maps = { 0 };

	maps_load(&maps, "", getpid());
	scene_event(EVENT_MAP, .pid = SCENE_PID, .mapping = maps_find(&maps, this_line())->mapping);
	scene_use_lookups();
}

TEST(neighbouring_lines_are_one_finding_and_a_distant_one_is_another)
{
	const uint64_t first = this_line();
	const uint64_t second = this_line();
	const uint64_t third = this_line();
	AUTO_FREE char *wanted = xasprintf("costs.c:%d-%d", __LINE__ - 3, __LINE__ - 1);

	start();
	map_own_code();
	misplace(200, 0, first - CODE, 0x100);
	misplace(200, 16, second - CODE, 0x200);
	misplace(200, 32, third - CODE, 0x300);
	misplace(200, 48, this_line() - CODE, 0x400);
	/* The function as a whole is not to blame, as main() never is. */
	allocate(64, 16);
	touch(SECOND, 64, 16, this_line() - CODE, 0x500);
	use(SECOND, 400, 64, 16);
	scene_close();
	scene_show(view_callers, .what_if = 2);
	ck_assert_uint_eq(scene_rows(), 3);
	assert_figure(0, COL_REMOTE_COST_PCT, 75);
	assert_shown(0, COL_PLACED_BY, wanted);
}

TEST(a_first_touch_in_a_parallel_region_is_not_told_to_become_parallel)
{
	AUTO_FREE char *text = NULL;

	start();
	scene_map_code(CODE + MIB, CODE + 2 * MIB, "/usr/lib/libgomp.so.1");
	misplace(200, 0, 0x10, MIB + 0x100);
	scene_close();
	text = describe();
	assert_has(text, "Dividing the first touches");
}

TEST(a_line_that_two_threads_touch_through_is_parallel_in_each_of_its_chains)
{
	AUTO_FREE char *text = NULL;

	start();
	allocate(0, 32);
	touch(FIRST, 0, 16, 0x10, 0x100);
	touch(SECOND, 16, 16, 0x10, 0x200);
	use(FIRST, 200, 0, 8);
	use(SECOND, 600, 8, 24);
	scene_close();
	text = describe();
	assert_has(text, "Dividing the first touches");
}

TEST(a_touch_in_a_library_alone_is_placed_by_the_allocating_line)
{
	AUTO_FREE char *text = NULL, *allocated = NULL;

	start();
	scene_map_code(CODE + MIB, CODE + 2 * MIB, "/usr/lib/libc.so.6");
	misplace(200, 0, MIB + 0x10, MIB + 0x100);
	scene_close();
	scene_show(view_callers, .what_if = 2);
	allocated = xstrdup(scene_text(0, COL_OBJECT));
	assert_shown(0, COL_PLACED_BY, allocated);
	text = describe();
	assert_has(text, "from 50% to 0%");
	ck_assert_ptr_null(strstr(text, "first touched at"));
}

TEST(objects_that_one_call_placed_are_one_finding_and_the_others_stay_apart)
{
	AUTO_FREE char *text = NULL;

	start();
	for (uint64_t i = 0; i < 4; i++)
		misplace(200, 16 * i, 0x10 + i, 0x100);
	misplace(200, 64, 0x20, 0x200);
	scene_close();
	scene_show(view_callers, .what_if = 2);
	ck_assert_uint_eq(scene_rows(), 2);
	assert_figure(0, COL_OBJECTS, 4);
	assert_figure(0, COL_OBJECT_SIZE, 64 * MIB);
	assert_figure(0, COL_REMOTE_COST_PCT, 80);
	text = describe();
	assert_has(text, "from 50% to 10%. Most of it: ");
	assert_has(text, "4 objects");
	assert_has(text, "of all findings would take it to 0%.");
}

TEST(less_than_half_is_not_called_most)
{
	AUTO_FREE char *text = NULL;

	start();
	for (uint64_t i = 0; i < 4; i++)
		misplace(200, 16 * i, 0x10 + i, 0x100 + i);
	scene_close();
	text = describe();
	assert_has(text, ". 25% of it: ");
}

TEST(two_serial_calls_of_a_helper_are_one_finding_unless_it_is_correct_elsewhere)
{
	for (int correct = 0; correct < 2; correct++) {
		start();
		misplace(200, 0, 0x10, 0x100);
		misplace(200, 16, 0x10, 0x200);
		allocate(32, 16);
		touch(SECOND, 32, 16, correct ? 0x10 : 0x20, 0x300);
		use(SECOND, 200, 32, 16);
		scene_close();
		scene_show(view_callers, .what_if = 2);
		assert_figure(0, COL_REMOTE_COST_PCT, correct ? 50 : 100);
		scene_end();
	}
}
