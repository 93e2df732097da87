/* Counters that count nothing, and the stall estimate against the counters that do. */
#include "common/advice/assessment.h"
#include "common/collect/pacer.h"
#include "common/table/notes.h"
#include "test/unit/scene.h"

#define FILLS (CAN_COUNT_RMA | CAN_COUNT_LMA)
#define CORE (CAN_COUNT_CYCLES | CAN_COUNT_INSTRUCTIONS)
#define HEAP UINT64_C(0x7f0000000000)

static bool is_noted(const char *words)
{
	struct notes notes;
	bool found = false;

	notes_collect(&notes, scene_snapshot());
	vec_each(line, &notes.lines)
		found |= strstr(*line, words) != NULL;
	notes_free(&notes);
	return found;
}

TEST(a_counter_is_silent_if_it_ran_and_counted_on_no_cpu)
{
	struct meter meters[2] = { 0 };
	const struct pacer pacer = { .meters = { meters, 2 } };

	for (int cpu = 0; cpu < 2; cpu++)
		for (int measure = 0; measure <= MEASURE_CYCLES; measure++)
			meters[cpu].events[measure].reading = (struct pf_reading){ 0, 1000, 1000 };
	meters[0].events[MEASURE_CYCLES].reading.count = 5000;
	ck_assert_uint_eq(pacer_silent_counters(&pacer), FILLS);
	meters[1].events[MEASURE_RMA].reading.count = 1;
	ck_assert_uint_eq(pacer_silent_counters(&pacer), CAN_COUNT_LMA);
}

static const struct {
	bool one_node;
	unsigned int silent;
	bool has_rma, has_lma;
	bool all_local;
} silences[] = {
	{ false, 0, true, true },
	{ false, FILLS },
	{ false, CAN_COUNT_RMA, false, true },
	{ false, CAN_COUNT_RMA, true, true, true }, /* The samples agree with it. */
	{ false, FILLS, .all_local = true },
	{ true, FILLS },
	{ true, CAN_COUNT_RMA, true, true }, /* There is nothing for it to count. */
};

TEST_EACH(a_silent_counter_is_not_a_zero, silences)
{
	const __auto_type test = &silences[_i];

	scene_start_on(
		WITH_TIMER | FILLS,
		(struct scene_node[]){ { 0, "0" }, { 1, test->one_node ? NULL : "1", 1 }, { 0 } });
	scene_loads(100, .node = 0);
	scene_loads(!test->one_node && !test->all_local, .node = 1);
	scene_samples(test->has_lma ? 100 : 0, .measure = MEASURE_LMA);
	scene_event(EVENT_CENSUS, .census.silent_counters = test->silent);
	scene_close();
	scene_show(view_processes);
	ck_assert_int_eq(scene_value(0, COL_RMA).known, test->has_rma);
	ck_assert_int_eq(scene_value(0, COL_LMA).known, test->has_lma);
	ck_assert_int_eq(scene_value(0, COL_FILLS_REMOTE_PCT).known, test->has_rma);
	ck_assert_int_eq(is_noted("counted nothing"), !test->has_rma);
}

/* In 4 s of ticks, where a miss takes 100 ns: a chase has 40 million. */
static const struct {
	int fills;	  /* In hundreds of thousands. */
	int instructions; /* For each 100 cycles. */
	bool large;	  /* The ticks are all over 1 GiB, or else on one line. */
	bool disputed;
} loads[] = {
	{ 400, 2, true, false },  { 4000, 30, true, false }, /* Ten misses at a time. */
	{ 150, 2, true, false },			     /* Slow misses. */
	{ 10, 200, true, true },  { 0, 200, true, true },
	{ 0, 200, false, false }, { 10, 30, false, false },
	{ 400, 2, false, true },  { 4000, 200, false, false }, /* Prefetched. */
};

TEST_EACH(stalls_that_the_fills_contradict_could_be_anything, loads)
{
	const __auto_type load = &loads[_i];
	size_t row;

	scene_start(WITH_TIMER | FILLS | CORE);
	scene_event(EVENT_PROBE, .probe = { 0, 0, 100 });
	scene_map(HEAP, HEAP + (1 << 30), "");
	if (load->large)
		scene_spray(4000, HEAP, 0, 1024, (struct scene_sample){ .period = 1000000 });
	else
		scene_loads(4000, .addr = HEAP, .period = 1000000);
	scene_samples(load->fills, .measure = MEASURE_LMA, .period = 100000);
	scene_samples(100, .measure = MEASURE_CYCLES, .period = 100000000);
	scene_samples(load->instructions, .measure = MEASURE_INSTRUCTIONS, .period = 100000000);
	scene_samples(1000, .pid = 200, .period = 1000000);
	scene_close();
	scene_show(view_processes);
	row = scene_find(COL_PID, "100");
	ck_assert_int_eq(scene_number(row, COL_STALL_PCT) > 50, load->large);
	ck_assert_int_eq(is_noted("contradict STALL% of PID 100:"), load->disputed);
	ck_assert_int_eq(scene_number(row, COL_STALL_HIGH) - scene_number(row, COL_STALL_LOW) ==
				 100,
			 load->disputed);
	ck_assert_int_eq(scene_number(row, COL_REMOTE_STALL_HIGH) == 100, load->disputed);
	ck_assert_double_lt(scene_number(scene_find(COL_PID, "200"), COL_STALL_HIGH), 20);
}

TEST_TIMES(remote_pages_are_called_harmless_only_if_the_fills_agree, 2)
{
	struct assessment assessment = { .run_ns = 4e9 };
	const struct snapshot *snapshot;

	scene_start(WITH_TIMER | FILLS);
	scene_event(EVENT_PROBE, .probe = { 0, 0, 100 });
	scene_map(HEAP, HEAP + (1 << 30), "");
	scene_loads(4000, .addr = HEAP, .node = 1, .period = 1000000);
	scene_samples(_i * 400, .measure = MEASURE_RMA, .period = 100000);
	snapshot = scene_close();
	vec_each(cell, &snapshot->cells[BY_BAND])
		assessment_add(&assessment, snapshot, cell);
	assessment_judge(&assessment, snapshot);
	ck_assert_int_eq(assessment.condition, _i ? CONDITION_REMOTE : CONDITION_CACHED);
}
