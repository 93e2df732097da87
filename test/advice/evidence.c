/* Advice on a process that has a few samples in each interval. */
#include "common/advice/tick_choice.h"
#include "common/util/clock.h"
#include "test/advice/fixture.h"

static const struct advice *advice;

/* Returns the number of findings after an interval in which one load in 250 reaches memory. */
static size_t interval(int loads, int cpu, int node)
{
	static uint64_t offset;

	for (int i = 0; i < loads; i++)
		scene_loads(1, .addr = HEAP + (offset += 37 * MIB) % (512 * MIB), .cpu = cpu,
			    .node = node, .latency = 300);
	scene_loads(250 * MAX(loads, 1), .addr = HEAP, .cpu = cpu, .level = LEVEL_L1);
	advice = fixture_advise();
	return advice->advised.count;
}

static void gather_until_advised(void)
{
	for (int i = 0; i < 4; i++)
		ck_assert_uint_eq(interval(6, 0, 1), 0);
	ck_assert_uint_eq(interval(6, 0, 1), 1);
}

TEST(samples_add_up_over_intervals_and_still_stand_for_one)
{
	fixture_start(WITH_IBS);
	gather_until_advised();
	ck_assert_int_eq(advice->advised.items->workload->finding->symptom.cause, CAUSE_MISPLACED);
	ck_assert_uint_eq(advice->advised.items->tally.count[REMOTE], 30);
	assert_near(advice->advised.items->tally.weight[REMOTE], 6 * SCENE_PERIOD);
}

TEST(they_are_forgotten_when_the_threads_move)
{
	fixture_start(WITH_IBS);
	gather_until_advised();
	ck_assert_uint_eq(interval(0, 0, 1), 1);
	ck_assert_uint_eq(interval(0, 2, 1), 0);
}

TEST(they_are_forgotten_when_the_pages_move)
{
	fixture_start(WITH_IBS);
	gather_until_advised();
	ck_assert_uint_eq(interval(2, 0, 0), 0);
}

TEST(they_are_forgotten_when_the_fills_turn_local)
{
	fixture_start(WITH_COUNTERS);
	gather_until_advised();
	scene_samples(50, .measure = MEASURE_RMA);
	ck_assert_uint_eq(interval(0, 0, 1), 1);
	scene_samples(50, .measure = MEASURE_LMA);
	ck_assert_uint_eq(interval(0, 0, 1), 0);
}

TEST(they_are_forgotten_after_a_minute)
{
	fixture_start(WITH_IBS);
	gather_until_advised();
	for (int second = 0; second < 55; second++)
		ck_assert_uint_eq(interval(0, 0, 1), 1);
	for (int second = 0; second < 5; second++)
		interval(0, 0, 1);
	ck_assert_uint_eq(advice->advised.count, 0);
}

TEST(the_fills_name_a_process_before_its_samples_can)
{
	AUTO_FREE char *notice = NULL;

	fixture_start(WITH_COUNTERS);
	scene_name(SCENE_PID, "till");
	scene_samples(80, .measure = MEASURE_RMA);
	scene_samples(20, .measure = MEASURE_LMA);
	ck_assert_uint_eq(interval(2, 0, 0), 0);
	notice = wording_of_notice(advice);
	assert_has(notice, "till (100) looks 80% remote");
}

static void add_ticks(uint64_t count)
{
	/* An address that came twice would look cached. */
	static uint64_t offset;

	for (uint64_t i = 0; i < count; i++)
		scene_loads(1, .measure = MEASURE_TICKS, .level = LEVEL_TICK, .node = 1,
			    .addr = HEAP + (offset += 37 * MIB + 20480) % (512 * MIB),
			    .period = 5000000);
}

TEST(advice_by_ticks_stands_when_chance_gives_a_few_more_samples)
{
	static const int loads[] = { 3, 9, 30, 5, 28, 7 };

	fixture_start(WITH_IBS | CAN_ADD_TICKS);
	for (size_t i = 0; i < ARRAY_SIZE(loads); i++) {
		add_ticks(170);
		ck_assert_uint_eq(interval(loads[i], 0, 1), 1);
	}
}

TEST(added_ticks_stand_in_for_samples_in_advice)
{
	AUTO_FREE char *evidence = NULL;

	fixture_start(WITH_IBS | CAN_ADD_TICKS);
	add_ticks(170);
	ck_assert_uint_eq(interval(1, 0, 1), 1);
	evidence = wording_of_finding(advice, advice->advised.items);
	assert_has(evidence, "timer's ticks");
}

/* Each of two threads runs for the whole second, and 200 ticks make a second. */
static bool goes_by_ticks(bool tick_on_both, bool before)
{
	AUTO_FREE bool *by_ticks = NULL;

	add_ticks(200);
	scene_loads(tick_on_both ? 200 : 0, .measure = MEASURE_TICKS, .level = LEVEL_TICK,
		    .tid = 101, .cpu = 2, .node = 1, .addr = HEAP, .period = 5000000);
	scene_event(EVENT_RUNTIME, .pid = SCENE_PID, .runtime = { 2 * NS_PER_S });
	by_ticks = tick_choice_make(scene_close(), &before);
	return *by_ticks;
}

TEST(ticks_on_the_remote_thread_alone_do_not_stand_for_the_process)
{
	fixture_start(WITH_IBS | CAN_ADD_TICKS);
	ck_assert(!goes_by_ticks(false, false));
	ck_assert(goes_by_ticks(true, false));
	ck_assert(!goes_by_ticks(false, true));
}

TEST(a_service_never_mixes_ticks_with_samples)
{
	static const struct process_names names = { .service = { .kind = SERVICE_TREE, .key = 7 } };
	const struct snapshot *snapshot;
	AUTO_FREE bool *apart = NULL;
	AUTO_FREE bool *together = NULL;

	fixture_start(WITH_IBS | CAN_ADD_TICKS);
	scene_fork(101, SCENE_PID);
	add_ticks(200);
	scene_loads(100, .pid = 101, .addr = HEAP, .cpu = 2, .node = 1);
	snapshot = scene_close();
	ck_assert_uint_eq(snapshot->processes.count, 2);
	apart = tick_choice_make(snapshot, NULL);
	ck_assert(apart[0] != apart[1]);
	vec_each(process, &snapshot->processes)
		process->names = &names;
	together = tick_choice_make(snapshot, NULL);
	ck_assert(!together[0] && !together[1]);
}
