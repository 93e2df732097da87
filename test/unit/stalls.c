/* Stalls, from ticks whose truth is drawn with them. */
#include "test/mgen/random.h"
#include "test/unit/scene.h"

#define MIB (UINT64_C(1) << 20)
#define HEAP UINT64_C(0x7f0000123000)
#define COLD_BYTES (512 * MIB)
#define TICK_NS 500000

static uint64_t draw(uint64_t below)
{
	static uint64_t random;

	random = random_next(random);
	return (random >> 24) % below;
}

static void start(void)
{
	scene_start(WITH_TIMER);
	scene_map(HEAP, HEAP + COLD_BYTES, "");
}

static void tick(uint64_t offset, int node)
{
	scene_loads(1, .addr = HEAP + offset, .node = node, .period = TICK_NS);
}

static double figure_of(enum column_id column)
{
	scene_close();
	scene_show(view_processes);
	return scene_number(0, column);
}

/* Each size of hot set, together and scattered, with each share of the ticks on cold data. */
TEST_TIMES(the_stalls_are_the_ticks_outside_the_hot_set, 3UL * 2 * 6)
{
	const uint64_t pages = UINT64_C(4) << 4 * (_i % 3), cold_pct = (uint64_t)_i / 6 * 20;
	const uint64_t spacing = _i / 3 % 2 ? COLD_BYTES / pages - 4096 : 4096;
	double stall = 0;

	start();
	for (int interval = 0; interval < 4; interval++) {
		for (uint64_t i = 0; i < 4000; i++)
			tick(draw(100) < cold_pct ? draw(COLD_BYTES)
						  : draw(pages) * spacing + draw(4096),
			     0);
		stall = figure_of(COL_STALL_PCT);
	}
	ck_assert_double_eq_tol(stall, (double)cold_pct, 5);
	assert_figure(0, COL_MEMORY_TIME_PCT, 100);
}

TEST(a_hot_set_that_moves_on_does_not_stall)
{
	start();
	for (uint64_t i = 0; i < 4000; i++)
		tick(i / 16 * 2 * MIB + draw(MIB / 8), 0);
	ck_assert_double_lt(figure_of(COL_STALL_PCT), 5);
}

TEST(time_at_other_instructions_is_no_stall)
{
	start();
	for (int i = 0; i < 300; i++)
		tick(draw(COLD_BYTES), i % 3 == 0);
	scene_samples(700, .op = OP_OTHER, .period = TICK_NS);
	ck_assert_double_eq_tol(figure_of(COL_STALL_PCT), 30, 1);
	ck_assert_double_eq_tol(scene_number(0, COL_REMOTE_STALL_PCT), 10, 1);
}

TEST(an_array_at_unknown_indexes_stalls_only_if_it_can_be_larger_than_the_cache)
{
	start();
	for (int i = 0; i < 400; i++)
		scene_event(EVENT_SAMPLE, .pid = SCENE_PID, .tid = SCENE_PID,
			    .sample = { .period = TICK_NS,
					.addr = i % 4 ? HEAP + COLD_BYTES - MIB : HEAP,
					.op = OP_LOAD,
					.level = LEVEL_TICK,
					.flags = SAMPLE_INEXACT,
					.array_start = true });
	assert_near(figure_of(COL_STALL_PCT), 25);
}

TEST(a_hot_remote_table_raises_no_alarm_and_gets_no_advice)
{
	start();
	for (int i = 0; i < 1000; i++) {
		tick(draw(MIB), 1);
		tick(MIB + draw(COLD_BYTES - MIB), 0);
	}
	assert_near(figure_of(COL_REMOTE_PCT), 50);
	ck_assert_int_eq(scene_value(0, COL_REMOTE_PCT).alarm, ALARM_NONE);
	ck_assert_double_lt(scene_number(0, COL_REMOTE_STALL_PCT), 1);
	scene_show(view_advice);
	ck_assert_uint_eq(scene_rows(), 0);

	for (int i = 0; i < 1000; i++)
		tick(MIB + draw(COLD_BYTES - MIB), 1);
	ck_assert_double_gt(figure_of(COL_REMOTE_STALL_PCT), 95);
	ck_assert_int_eq(scene_value(0, COL_REMOTE_PCT).alarm, ALARM_HIGH);
	scene_show(view_advice);
	assert_shown(0, COL_CAUSE, "misplaced");
}

TEST(the_margin_covers_what_could_not_be_placed)
{
	start();
	scene_loads(1000, .addr = HEAP, .node = 0);
	scene_loads(600, .addr = HEAP, .node = NO_NODE);
	scene_samples(400, .op = OP_UNRESOLVED);
	scene_samples(5000, .op = OP_UNRESOLVED, .flags = SAMPLE_KERNEL);
	assert_near(figure_of(COL_UNPLACED), 600);
	assert_figure(0, COL_REMOTE_PCT, 0);
	/* All of the other thousand could have been remote. */
	ck_assert_double_eq_tol(scene_number(0, COL_MARGIN), 50.2, 0.1);
}
