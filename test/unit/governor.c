#include "common/collect/governor.h"
#include "common/collect/cadence.h"
#include "common/util/clock.h"
#include "test/unit/machines.h"
#include "test/unit/scene.h"

static struct plan plan;
static struct budget budget;
static struct governor governor;

/* Zen 3, which has no L3 filter. */
static void start(const char *source, int cpus, bool narrow, double interval_s)
{
	static struct topology topology;

	machine_zen(AMD, 0x19, 1, 0);
	tree_add_node(0, "0-1", 1024);
	tree_add_node(1, "2-3", 1024);
	plan = machine_plan(source, (struct event_settings){ 0 });
	for (int measure = 0; measure < MEASURE_COUNT; measure++)
		plan.origin.abilities |= (unsigned int)!!plan.events[measure].name << measure;
	vec_add(&topology.nodes, (struct node){ 0 });
	for (int cpu = 0; cpu < cpus; cpu++)
		idset_add(&topology.nodes.items[0].cpus, cpu);
	budget = (struct budget){ 1, narrow, cpus };
	governor = (struct governor){ &plan, &budget, &topology, interval_s, .thrifty = true };
	governor_step(&governor, cpus);
}

static void feed(int count, int cpu, int pid, enum measure measure, enum level level)
{
	while (count--)
		governor_take(&governor, &(struct event){ .pid = pid,
							  .cpu = cpu,
							  .sample = { .period = 1000,
								      .op = OP_LOAD,
								      .measure = measure,
								      .level = level } });
}

static double rate_on(int cpu, int active)
{
	return governor_rate(&governor, cpu, MEASURE_MEMORY, active);
}

TEST(only_remote_work_with_few_samples_from_memory_gets_a_burst)
{
	start("ibs", 4, false, 2);
	for (int cpu = 0; cpu < 3; cpu++) {
		feed(20, cpu, 7 + cpu, cpu == 1 ? MEASURE_LMA : MEASURE_RMA, 0);
		feed(160, cpu, 7 + cpu, MEASURE_MEMORY, cpu == 2 ? LEVEL_DRAM : LEVEL_L1);
	}
	governor_step(&governor, 4);
	ck_assert_double_gt(rate_on(0, 4), 2500);
	ck_assert_double_le(rate_on(0, 4) + 4 * 45 + 173, 3000);
	assert_near(rate_on(1, 4), 320);
	assert_near(rate_on(2, 4), 320);
	ck_assert(!governor_wants_ticks(&governor, 0));

	/* The burst does not help either. */
	feed(2500, 0, 7, MEASURE_MEMORY, LEVEL_L1);
	governor_step(&governor, 4);
	/* CPU 1 may run the same service. CPU 3 is idle. */
	ck_assert(governor_wants_ticks(&governor, 0) && governor_wants_ticks(&governor, 1));
	ck_assert(!governor_wants_ticks(&governor, 3));
	for (int step = 0; step < 8; step++)
		governor_step(&governor, 4);
	assert_near(rate_on(0, 4), 320);
	ck_assert(!governor_wants_ticks(&governor, 0));
}

/* Both processes have one remote thread. In pid 8 it makes only 2% of the fills. */
TEST(the_local_threads_of_a_remote_process_get_a_burst_too)
{
	start("ibs", 4, false, 2);
	for (int cpu = 0; cpu < 4; cpu++)
		feed(cpu == 3 ? 980 : 20, cpu, 7 + cpu / 2, cpu % 2 ? MEASURE_LMA : MEASURE_RMA, 0);
	for (int cpu = 0; cpu < 4; cpu++)
		feed(160, cpu, 7 + cpu / 2, MEASURE_MEMORY, LEVEL_L1);
	governor_step(&governor, 4);
	ck_assert_double_gt(rate_on(0, 4), 2500);
	assert_near(rate_on(1, 4), rate_on(0, 4));
	assert_near(rate_on(2, 4), rate_on(0, 4));
	assert_near(rate_on(3, 4), 320);
	for (int step = 0; step < 40; step++)
		governor_step(&governor, 4);
	assert_near(rate_on(1, 4), 320);
	ck_assert_uint_eq(governor.remoteness.count, 0);
}

static const int machine_sizes[] = { 4, 32, 96, 768 };

TEST_EACH(bursts_keep_to_the_budget_of_the_machine, machine_sizes)
{
	const int cpus = machine_sizes[_i];
	double sum = 0;

	start("ibs", cpus, false, 2);
	for (int cpu = 0; cpu < cpus; cpu++) {
		feed(20, cpu, 7, MEASURE_RMA, 0);
		feed(2000, cpu, 7, MEASURE_MEMORY, LEVEL_L1);
	}
	governor_step(&governor, cpus);
	for (int cpu = 0; cpu < cpus; cpu++)
		for (int measure = 0; measure < MEASURE_COUNT; measure++)
			if (plan.events[measure].name &&
			    (measure != MEASURE_TICKS || governor_wants_ticks(&governor, cpu)))
				sum += governor_rate(&governor, cpu, measure, cpus);
	assert_near(sum, fmin(50000, 3000.0 * cpus));
}

/* The rate on a CPU that runs the pid, after an interval in which SCENE_PID was so remote. */
static double rate_after(int remote_pct, int pid)
{
	scene_loads(10 * remote_pct, .node = 1);
	scene_loads(10 * (100 - remote_pct), .node = 0);
	scene_event(EVENT_RUNTIME, .pid = SCENE_PID, .runtime = { NS_PER_S });
	governor_review(&governor, scene_close());
	feed(30, 0, pid, MEASURE_MEMORY, LEVEL_TICK);
	governor_step(&governor, 4);
	return rate_on(0, 4);
}

TEST(the_rate_falls_to_what_three_points_need_and_rises_on_a_change)
{
	start("timer", 4, false, 15);
	scene_start(WITH_TIMER);
	/* The textbook's 1.96 * 1.96 * 0.5 * 0.5 / 0.03 / 0.03 samples. */
	ck_assert_double_eq_tol(rate_after(50, SCENE_PID) * 15, 1067, 30);
	assert_near(rate_after(50, SCENE_PID + 1), 270);
	assert_near(rate_after(90, SCENE_PID), 270);
	ck_assert_double_le(rate_after(90, SCENE_PID), 70);
	governor.thrifty = false;
	assert_near(rate_after(90, SCENE_PID), 270);
}

TEST(a_narrow_scope_keeps_its_rate)
{
	start("timer", 4, true, 15);
	scene_start(WITH_TIMER);
	assert_near(rate_after(50, SCENE_PID), 320);
}

TEST(rounds_come_sooner_while_look_ups_keep_coming_too_late)
{
	const struct round_report calm = { 50, 50, 0, 100000 }, late = { 50, 50, 20, 100000 };
	struct cadence cadence = { .narrow = true, .scale = 1 };
	uint64_t now = 10 * NS_PER_S;

	for (int round = 0; round < 30; round++)
		now += cadence_after_round(&cadence, round == 25 ? &late : &calm, now);
	ck_assert_uint_eq(cadence.rest_ns, 100 * NS_PER_MS);
	for (int round = 0; round < 5; round++)
		now += cadence_after_round(&cadence, &late, now);
	ck_assert_uint_le(cadence.rest_ns, 3 * NS_PER_MS);
	for (const uint64_t end = now + 7 * NS_PER_S; now < end;)
		now += cadence_after_round(&cadence, &calm, now);
	ck_assert_uint_eq(cadence.rest_ns, 100 * NS_PER_MS);
}

TEST(rounds_come_later_while_they_find_little_and_miss_nothing)
{
	const struct round_report few = { 10, 10 }, many = { 200, 200 }, late = { 10, 10, 1 };
	struct cadence cadence = { .scale = 1, .may_slow = true };
	uint64_t now = 10 * NS_PER_S;

	for (int round = 0; round < 10; round++)
		now += cadence_after_round(&cadence, &few, now);
	ck_assert_uint_eq(cadence.rest_ns, 250 * NS_PER_MS);
	ck_assert_uint_eq(cadence_after_round(&cadence, &many, now), 100 * NS_PER_MS);
	ck_assert_uint_gt(cadence_after_round(&cadence, &few, now), 100 * NS_PER_MS);
	cadence_after_round(&cadence, &late, now);
	ck_assert_uint_eq(cadence_after_round(&cadence, &few, now + 4 * NS_PER_S), 100 * NS_PER_MS);
	ck_assert_uint_gt(cadence_after_round(&cadence, &few, now + 6 * NS_PER_S), 100 * NS_PER_MS);
}

TEST(a_long_interval_has_ten_rounds_unless_samples_come_late)
{
	const struct round_report few = { 10, 10 }, late = { 10, 10, 1 };
	struct cadence cadence = { .scale = 1, .may_slow = true, .interval_ns = 15 * NS_PER_S };
	uint64_t now = 10 * NS_PER_S;

	for (int round = 0; round < 10; round++)
		now += cadence_after_round(&cadence, &few, now);
	ck_assert_uint_eq(cadence.rest_ns, 1500 * NS_PER_MS);
	ck_assert_uint_eq(cadence_after_round(&cadence, &late, now), 100 * NS_PER_MS);
}
