/* What stalls and hits weigh under --what-if, on ticks whose stalls are given. */
#include "common/table/bounds.h"
#include "common/table/what_if.h"
#include "test/unit/scene.h"

#include <math.h>

#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)
#define CODE UINT64_C(0x400000)
#define HEAP UINT64_C(0x7f0000000000)
#define LIBRARY UINT64_C(0x7e0000000000)
#define FIRST SCENE_PID
#define SECOND (SCENE_PID + 1)
#define LIMIT 10

/* Each has 16 MiB of addresses, and an instruction of its own. */
enum datum { MATRIX, OTHER, SCALARS, TILE, DATA = TILE + 2 };

static uint64_t place_of(int datum)
{
	return HEAP + 16 * MIB * (uint64_t)datum;
}

static void start(void)
{
	scene_start(WITH_TIMER);
	scene_map_code(CODE, CODE + MIB, "/bin/x");
	scene_map(HEAP, place_of(DATA), "");
	scene_event(EVENT_OBJECT, .object = { OBJECT_WATCHING, WATCH_EVERY_FAULT });
}

static void touch(int tid, int datum, uint64_t bytes)
{
	scene_event(EVENT_OBJECT, .pid = SCENE_PID, .tid = tid,
		    .object = { OBJECT_RUN, 0, place_of(datum), bytes, 1,
				&(uint64_t){ CODE + 0x2000 } });
}

static void allocate(int tid, int datum, uint64_t bytes)
{
	scene_event(EVENT_OBJECT, .pid = SCENE_PID, .tid = tid,
		    .object = { OBJECT_BLOCK, 0, place_of(datum), bytes, 1,
				&(uint64_t){ CODE + 0x1000 + (uint64_t)datum } });
	touch(tid, datum, bytes);
}

static void use(int tid, int datum, uint64_t bytes, int count)
{
	for (int i = 0; i < count; i++)
		scene_loads(1, .tid = tid, .ip = CODE + (uint64_t)datum,
			    .addr = place_of(datum) + bytes * (uint64_t)i / (uint64_t)count);
}

static void share(int datum, uint64_t bytes, int count)
{
	use(FIRST, datum, bytes, count / 2);
	use(SECOND, datum, bytes, count / 2);
}

/* Each thread has one of two data to itself. */
static void keep_apart(int datum, uint64_t bytes, int count)
{
	for (int i = 0; i < 2; i++) {
		allocate(FIRST + i, datum + i, bytes);
		use(FIRST + i, datum + i, bytes, count / 2);
	}
}

/* The ticks on one datum stall for that share of their time, and all others are hits. */
static struct estimate predict(int datum, double stalled)
{
	const struct snapshot *snapshot = scene_snapshot();
	const struct table *table;

	for (size_t i = 0; i < snapshot->cells[BY_OBJECT].count; i++) {
		struct cell *cell = (struct cell *)&snapshot->cells[BY_OBJECT].items[i];
		const struct object_use *used = &snapshot->objects.uses.items[cell->key.use - 1];

		cell->ns =
			used->code.address == CODE + (uint64_t)datum ? stalled * cell->weight : 0;
	}
	table = scene_show(view_processes, .what_if = 2);
	return bounds_of(COL_WHATIF_PCT, table, &table->total);
}

TEST(shared_scalars_count_only_if_they_stall)
{
	start();
	touch(FIRST, SCALARS, 4 * KIB);
	share(SCALARS, 256, 120);
	keep_apart(MATRIX, 2 * MIB, 200);
	scene_close();
	for (int percent = 0; percent <= 20; percent++) {
		const struct estimate found = predict(MATRIX, percent / 100.0);

		assert_near(found.value, 0);
		ck_assert_double_lt(found.high, LIMIT);
	}
	ck_assert_double_gt(predict(SCALARS, 1).low, LIMIT);
}

TEST_TIMES(a_serial_fill_is_caught_on_an_input_that_fits_the_cache, 2)
{
	start();
	if (_i)
		allocate(FIRST, MATRIX, 128 * KIB);
	else
		touch(FIRST, MATRIX, 128 * KIB);
	share(MATRIX, 128 * KIB, 100);
	keep_apart(TILE, 4 * KIB, 2000);
	scene_close();
	ck_assert_double_eq_tol(predict(MATRIX, 0).value, 50, 0.1);
	ck_assert_double_gt(predict(MATRIX, 0).low, LIMIT);
}

TEST(cached_tiles_do_not_hide_the_stalls_of_a_misplaced_matrix_and_the_figure_has_no_jump)
{
	double last = NAN;

	start();
	allocate(FIRST, MATRIX, 8 * MIB);
	share(MATRIX, 8 * MIB, 76);
	keep_apart(TILE, 420 * KIB, 1200);
	scene_close();
	ck_assert_double_gt(predict(MATRIX, 0.75).low, 2 * LIMIT);
	for (int percent = 0; percent <= 100; percent++) {
		const double now = predict(MATRIX, percent / 100.0).value;

		ck_assert(!percent || (now > last && now < last + 2));
		last = now;
	}
}

TEST(cached_tiles_and_a_well_placed_matrix_pass)
{
	start();
	keep_apart(MATRIX, 4 * MIB, 76);
	keep_apart(TILE, 420 * KIB, 1200);
	scene_close();
	ck_assert_double_lt(predict(MATRIX, 0.75).high, LIMIT);
}

TEST(no_number_of_hits_gives_a_pass_that_the_stalls_disprove)
{
	start();
	allocate(FIRST, MATRIX, 8 * MIB);
	share(MATRIX, 8 * MIB, 40);
	keep_apart(TILE, 2 * MIB, 60000);
	scene_close();
	ck_assert_double_lt(predict(MATRIX, 0).high, LIMIT);
	ck_assert_double_gt(predict(MATRIX, 1).high, 3 * LIMIT);
	assert_has(what_if_why_unsure(scene_show(view_processes, .what_if = 2)), "larger input");
}

TEST(the_table_of_a_library_is_left_out_only_if_it_stalls)
{
	start();
	scene_event(EVENT_MAP, .pid = SCENE_PID, .tid = FIRST,
		    .mapping = { LIBRARY, LIBRARY + MIB, .inode = 1, .name = "/lib/libm.so",
				 .file = "/lib/libm.so", .base = LIBRARY });
	for (uint64_t i = 0; i < 60; i++)
		scene_loads(1, .tid = FIRST + (int)(i % 2), .ip = CODE + SCALARS,
			    .addr = LIBRARY + 64 * i);
	keep_apart(TILE, 4 * KIB, 150);
	scene_close();
	ck_assert_double_lt(predict(SCALARS, 0).high, LIMIT);
	ck_assert(!(predict(SCALARS, 1).high < 50));
	assert_has(what_if_why_unsure(scene_show(view_processes, .what_if = 2)), "a file's");
}

TEST(a_few_unresolved_ticks_do_not_outweigh_a_run_that_seldom_stalls)
{
	start();
	keep_apart(MATRIX, 8 * MIB, 400);
	scene_samples(6, .op = OP_UNRESOLVED);
	scene_close();
	ck_assert_double_lt(predict(MATRIX, 0.2).high, LIMIT);
	ck_assert_ptr_null(what_if_why_unsure(scene_show(view_processes, .what_if = 2)));
}

TEST(one_thread_on_small_data_proves_nothing)
{
	start();
	allocate(FIRST, TILE, 4 * KIB);
	use(FIRST, TILE, 4 * KIB, 1000);
	scene_close();
	ck_assert(isnan(predict(TILE, 0).value));
}
