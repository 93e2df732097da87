/* Remote costs, floors and blame, on samples whose users and touchers are known. */
#include "common/views/culprit.h"
#include "test/unit/scene.h"

#define MIB (UINT64_C(1) << 20)
#define HEAP UINT64_C(0x7f0000000000)
#define CODE UINT64_C(0x400000)
#define FIRST SCENE_PID
#define SECOND (SCENE_PID + 1)

static void start(void)
{
	scene_start(WITH_IBS);
	scene_map_code(CODE, CODE + MIB, "/bin/x");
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
