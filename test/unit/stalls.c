/* Stalls, from ticks whose truth is drawn with them. */
#include "common/table/notes.h"
#include "test/mgen/random.h"
#include "test/unit/scene.h"

#include <math.h>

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

TEST(two_ticks_on_one_access_are_no_sign_that_it_is_cached)
{
	start();
	for (int i = 0; i < 8000; i++) {
		const uint64_t offset = draw(COLD_BYTES);

		tick(offset, 0);
		if (i % 3 == 0)
			tick(offset, 0);
	}
	ck_assert_double_gt(figure_of(COL_STALL_PCT), 88);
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

static void probe(double cache_bytes)
{
	scene_event(EVENT_PROBE, .probe = { 0, 0, 100, 20, cache_bytes });
}

static void assert_bounds(double low, double high)
{
	ck_assert_double_eq_tol(scene_number(0, COL_STALL_LOW), low, 15);
	ck_assert_double_eq_tol(scene_number(0, COL_STALL_HIGH), high, 15);
}

/* The cache is said to have 32 MiB, and 12 MiB are in use. */
static const struct cache_case {
	double measured_mib, stall, low, high;
} cache_cases[] = { { 0, 0, 0, 0 }, { 3, 100, 100, 100 }, { 8, 100, 0, 100 }, { 14, 0, 0, 100 } };

TEST_EACH(the_measured_cache_counts_and_data_of_about_its_size_has_wide_bounds, cache_cases)
{
	start();
	probe(cache_cases[_i].measured_mib * MIB);
	for (int i = 0; i < 8000; i++)
		tick(draw(12 * MIB), 0);
	ck_assert_double_eq_tol(figure_of(COL_STALL_PCT), cache_cases[_i].stall, 15);
	assert_bounds(cache_cases[_i].low, cache_cases[_i].high);
}

/* A miss takes 100 ns. */
static const struct chase_case {
	double measured_mib, step_ns, stall;
} chase_cases[] = { { 3, 12, 0 }, { 0, 120, 100 }, { 1.1, 12, 100 } };

TEST_EACH(a_chase_over_about_the_caches_size_goes_by_the_time_of_its_steps, chase_cases)
{
	const struct chase_case *each = &chase_cases[_i];
	const struct pace_figures pace = { 1, 0, NAN, .step_ns = (float)each->step_ns };

	start();
	probe(each->measured_mib * MIB);
	for (int i = 0; i < 8000; i++)
		scene_event(EVENT_SAMPLE, .pid = SCENE_PID, .tid = SCENE_PID,
			    .sample = { .period = TICK_NS,
					.addr = HEAP + draw(12 * MIB),
					.op = OP_LOAD,
					.level = LEVEL_TICK,
					.pace = pace_encode(pace) });
	ck_assert_double_eq_tol(figure_of(COL_STALL_PCT), each->stall, 5);
	assert_bounds(each->stall, each->stall);
}

enum company { AT_ONCE, IN_TURN, ON_ONE_SEGMENT, COMPANIES };

TEST_TIMES(processes_share_a_cache_unless_they_take_turns_or_share_their_data, COMPANIES)
{
	const int processes = 16, ticks = 1000;

	scene_start(WITH_TIMER);
	for (int pid = 1; pid <= processes; pid++)
		scene_event(EVENT_MAP, .pid = pid, .tid = pid,
			    .mapping = { HEAP, HEAP + 8 * MIB, .inode = _i == ON_ONE_SEGMENT,
					 .name = _i == ON_ONE_SEGMENT ? "/dev/shm/table" : "" });
	for (int i = 0; i < processes * ticks; i++) {
		scene_wait(TICK_NS);
		scene_loads(1, .pid = 1 + (_i == IN_TURN ? i / ticks : i % processes),
			    .addr = HEAP + draw(8 * MIB), .period = TICK_NS);
	}
	ck_assert_double_eq_tol(figure_of(COL_STALL_PCT), _i == AT_ONCE ? 100 : 0, 10);
}

static const struct line_case {
	const char *text;
	uint64_t offset; /* Of the second thread's word. */
	int cpu;
	enum op op;
	uint64_t turn_ns; /* Each thread has a tick in so long. */
	double stall;
} line_cases[] = {
	{ "two writers", 8, 1, OP_STORE, TICK_NS, 100 },
	{ "on lines of their own", 64, 1, OP_STORE, TICK_NS, 0 },
	{ "on one CPU", 8, 0, OP_STORE, TICK_NS, 0 },
	{ "two readers", 8, 1, OP_LOAD, TICK_NS, 0 },
	{ "that seldom run", 8, 1, OP_STORE, 10 * (uint64_t)TICK_NS, 10 },
};

TEST_EACH(a_line_stalls_while_one_cpu_writes_it_and_another_uses_it, line_cases)
{
	const struct line_case *each = &line_cases[_i];

	start();
	for (int i = 0; i < 500; i++) {
		scene_wait(each->turn_ns);
		scene_samples(1, .op = each->op, .addr = HEAP, .period = TICK_NS);
		scene_loads(1, .tid = SCENE_PID + 1, .cpu = each->cpu, .addr = HEAP + each->offset,
			    .period = TICK_NS);
	}
	ck_assert_msg(fabs(figure_of(COL_STALL_PCT) - each->stall) < 3, "%s", each->text);
}

/* Memory delivers 20 bytes in a nanosecond. */
static const struct stream_case {
	struct pace_figures pace;
	double stall, low, high;
} stream_cases[] = {
	{ { 0.8F, 0.02F, 19, true }, 80, 80, 80 }, { { 0.8F, 0.3F, 19, true }, 80, 50, 100 },
	{ { 0.8F, 0.3F, 1, true }, 1, 0, 5 },	   /* Too slow to be waiting for memory. */
	{ { 0.8F, 0.02F, 1, false }, 80, 80, 80 }, /* That says nothing of a load that is no stream.
						    */
	{ { 1, 1, NAN, true }, 100, 0, 100 },
};

TEST_EACH(a_stream_stalls_by_its_pace, stream_cases)
{
	start();
	probe(0);
	for (int i = 0; i < 2000; i++)
		scene_event(EVENT_SAMPLE, .pid = SCENE_PID, .tid = SCENE_PID,
			    .sample = { .period = TICK_NS,
					.addr = HEAP + draw(COLD_BYTES),
					.op = OP_LOAD,
					.level = LEVEL_TICK,
					.pace = pace_encode(stream_cases[_i].pace) });
	ck_assert_double_eq_tol(figure_of(COL_STALL_PCT), stream_cases[_i].stall, 2);
	assert_bounds(stream_cases[_i].low, stream_cases[_i].high);
}

static const struct gap_case {
	uint8_t gap, flags;
	const char *reason;
} gap_cases[] = { { GAP_ADDRESS, 0, "no trace" },
		  { GAP_LATE, 0, "had ended" },
		  { GAP_DENIED, 0, "may not be read" },
		  { GAP_NONE, SAMPLE_KERNEL, "in the kernel" } };

TEST_EACH(unresolved_ticks_may_all_be_stalls_and_a_note_gives_the_main_reason, gap_cases)
{
	struct notes notes;
	bool told = false;

	start();
	scene_samples(550, .op = OP_OTHER, .period = TICK_NS);
	for (int i = 0; i < 450; i++) {
		const struct gap_case *each = &gap_cases[i < 300 ? _i : i % 4];

		scene_event(EVENT_SAMPLE, .pid = SCENE_PID, .tid = SCENE_PID,
			    .sample = { .period = TICK_NS,
					.op = OP_UNRESOLVED,
					.flags = each->flags,
					.gap = each->gap & 3 });
	}
	assert_near(figure_of(COL_STALL_PCT), 0);
	assert_bounds(0, 45);
	notes_collect(&notes, scene_snapshot());
	vec_each(line, &notes.lines)
		told |= strstr(*line, "45% of ticks") && strstr(*line, gap_cases[_i].reason);
	ck_assert(told);
	notes_free(&notes);
}

/* A lasting process is local, and its brief children, which do as much, are remote. */
TEST(brief_processes_that_were_gone_fare_like_those_that_were_seen)
{
	const struct tally *total;
	struct estimate share;

	start();
	scene_name(SCENE_PID, "server");
	scene_loads(2000, .addr = HEAP, .period = TICK_NS);
	for (int pid = 1000; pid < 1200; pid++) {
		scene_fork(pid, SCENE_PID);
		if (pid % 4 == 1)
			scene_samples(10, .pid = pid, .op = OP_UNRESOLVED, .period = TICK_NS);
		else
			scene_loads(10, .pid = pid, .addr = HEAP, .node = pid % 4 ? NO_NODE : 1,
				    .period = TICK_NS);
		scene_event(EVENT_EXIT, .pid = pid);
	}
	scene_close();
	total = &scene_show(view_processes)->total.tally;
	share = tally_remote_share(total);
	ck_assert_double_eq_tol(share.value, 0.5, 0.01);
	/* Only 50 children were seen, so it is less sure than 4,000 ticks, which give 0.03. */
	ck_assert_double_eq_tol(share.high - share.low, 0.12, 0.05);
}
