#include "common/collect/meter.h"
#include "common/platform.h"
#include "common/util/clock.h"
#include "test/unit/tree.h"
#include "test/unit/unit.h"

#define STEP_S 0.1

static const struct {
	const char *source;
	bool counters;
} setups[] = { { "ibs", true }, { "ibs", false }, { "timer", true }, { "timer", false } };

static const int sizes[] = { 2, 16, 99, 100, 101, 144, 400, 512, 1024, 4096 };

static struct plan plan_of(const char *source, bool counters)
{
	const char *root = tree_new();
	struct error error;
	struct plan plan;

	tree_add_cpuinfo("AuthenticAMD", 0x19, 0x11, "");
	tree_put("11\n", TREE_PMU "/ibs_op/type");
	if (counters)
		tree_put("4\n", TREE_PMU "/cpu/type");
	ck_assert_int_eq(
		this_platform.plan(source, root, &(struct event_settings){ 0 }, &plan, &error), 0);
	return plan;
}

static void assert_within_budget(const struct budget *budget, const struct plan *plan, int active)
{
	double busy = 0, idle = 0;

	for (int measure = 0; measure < MEASURE_COUNT; measure++) {
		if (plan->events[measure].name) {
			busy += budget_rate(budget, plan, measure, active);
			idle += budget_idle_rate(budget, plan, measure);
		}
	}
	ck_assert(idle > 0 && idle <= busy);
	ck_assert_double_le(busy, 500.001);
	ck_assert_double_le(busy * active + idle * (budget->cpus - active), 50000.001);
}

TEST_EACH(all_events_together_keep_to_the_budget, setups)
{
	const struct plan plan = plan_of(setups[_i].source, setups[_i].counters);

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		for (int narrow = 0; narrow <= 1; narrow++) {
			const struct budget budget = { 1, narrow, sizes[i] };

			for (int active = sizes[i]; active; active /= 2)
				assert_within_budget(&budget, &plan, active);
		}
	}
}

TEST(a_few_busy_cpus_of_a_large_machine_get_the_full_rate)
{
	const struct plan plan = plan_of("timer", false);

	assert_near(budget_rate(&(struct budget){ 1, true, 4096 }, &plan, MEASURE_MEMORY, 8), 500);
	assert_near(budget_rate(&(struct budget){ 2, true, 4096 }, &plan, MEASURE_MEMORY, 8), 1000);
}

TEST_EACH(rings_are_powers_of_two_and_64_mib_in_all, sizes)
{
	for (int shift = 0; shift < 8; shift++) {
		const size_t bytes =
			budget_ring_bytes(&(struct budget){ (1 << shift) / 8.0, false, sizes[_i] });

		ck_assert(bytes >= 4096 && !(bytes & (bytes - 1)));
		ck_assert_uint_le((bytes + 4096) * (size_t)sizes[_i], 64 << 20);
	}
}

/* One event on one CPU, and the counter that it runs on. */
struct simulation {
	struct event_plan event;
	struct pace pace;
	double rate, counted;
};

static struct simulation simulation_of(const char *source, bool counters)
{
	const struct plan plan = plan_of(source, counters);
	const struct event_plan *event = &plan.events[MEASURE_MEMORY];
	const double rate = budget_rate(&(struct budget){ 1, false, 2 }, &plan, MEASURE_MEMORY, 2);

	return (struct simulation){ *event, pace_start(event, rate), rate };
}

/* Returns the samples a second. */
static double run(struct simulation *cpu, double occurrences, double busy_share, int steps)
{
	double total = 0;

	for (int i = 0; i < steps; i++) {
		const double period = (double)cpu->pace.period;
		double samples;

		cpu->counted += occurrences * busy_share * STEP_S;
		samples = floor(cpu->counted / period);
		cpu->counted -= samples * period;
		total += samples;
		if (pace_update(
			    &cpu->pace, &cpu->event, cpu->rate,
			    &(struct pace_step){ STEP_S, STEP_S * busy_share, (uint64_t)samples }))
			cpu->counted = 0;
		ck_assert_uint_eq(cpu->pace.period % cpu->event.period_step, 0);
	}
	return total / (steps * STEP_S);
}

static void assert_settled(struct simulation *cpu, double occurrences)
{
	const double rate = run(cpu, occurrences, 1, 50);

	ck_assert_double_ge(rate, 250);
	ck_assert_double_le(rate, cpu->rate);
}

TEST_EACH(a_small_machine_gets_250_samples_a_second_at_once, setups)
{
	struct simulation cpu = simulation_of(setups[_i].source, setups[_i].counters);

	assert_settled(&cpu, cpu.event.peak_rate);
}

TEST(the_period_follows_programs_a_hundredfold_apart)
{
	struct simulation cpu = simulation_of("ibs", true);

	run(&cpu, 4e7, 1, 20);
	assert_settled(&cpu, 4e7);
	/* A storm is ended in one step; a lull takes a few seconds. */
	run(&cpu, 4e9, 1, 1);
	assert_settled(&cpu, 4e9);
	run(&cpu, 4e7, 1, 50);
	assert_settled(&cpu, 4e7);
}

TEST(an_idle_cpu_keeps_its_period)
{
	struct simulation cpu = simulation_of("ibs", true);
	const uint64_t period = cpu.pace.period;

	run(&cpu, 4e9, 0, 600);
	ck_assert_uint_eq(cpu.pace.period, period);
	run(&cpu, 4e9, 0.02, 600);
	ck_assert_double_le(run(&cpu, 4e9, 1, 1), 500);
}

TEST(ibs_periods_stay_within_what_the_hardware_counts)
{
	struct simulation cpu = simulation_of("ibs", true);

	run(&cpu, 0, 1, 300);
	ck_assert(cpu.pace.period >= 144 && cpu.pace.period % 16 == 0);
	run(&cpu, 1e12, 1, 3);
	ck_assert_uint_eq(cpu.pace.period, 134217712);
}

TEST(throttling_lengthens_the_period_and_a_loss_does_not_shorten_it)
{
	struct simulation cpu = simulation_of("ibs", true);
	const uint64_t period = cpu.pace.period;

	pace_update(&cpu.pace, &cpu.event, cpu.rate, &(struct pace_step){ 2, 2, 3, .lost = true });
	ck_assert_uint_eq(cpu.pace.period, period);
	pace_update(&cpu.pace, &cpu.event, cpu.rate,
		    &(struct pace_step){ 2, 2, 400, .throttled = true });
	ck_assert_uint_gt(cpu.pace.period, period);
}

TEST(the_timer_does_not_beat_against_the_scheduler)
{
	const struct plan plan = plan_of("timer", false);

	/* The highest primes that the rates allow. */
	ck_assert_uint_eq(pace_start(&plan.events[MEASURE_MEMORY], 500).period, NS_PER_S / 499);
	ck_assert_uint_eq(pace_start(&plan.events[MEASURE_MEMORY], 250).period, NS_PER_S / 241);
}

static void take(struct meter *meter, struct event event)
{
	meter_take(meter, &event, false);
}

TEST(coverage_is_the_share_of_time_that_an_event_held_its_counter)
{
	const struct meter meter = { 0 };

	assert_near(
		meter_coverage(&meter, MEASURE_MEMORY, (struct pf_reading){ 9, 1000, 1000 }, 1000),
		1);
	assert_near(
		meter_coverage(&meter, MEASURE_MEMORY, (struct pf_reading){ 9, 1000, 500 }, 1000),
		0.5);
	assert_near(meter_coverage(&meter, MEASURE_MEMORY, (struct pf_reading){ 0, 1000, 0 }, 1000),
		    0);
}

TEST(throttled_time_is_taken_from_that_event_for_one_interval)
{
	struct meter meter = { .on = true };
	struct cpu_report report;

	take(&meter, (struct event){ 1100, EVENT_THROTTLE, .throttled = MEASURE_MEMORY });
	take(&meter, (struct event){ 1300, EVENT_UNTHROTTLE, .throttled = MEASURE_MEMORY });
	take(&meter, (struct event){ 1950, EVENT_THROTTLE, .throttled = MEASURE_MEMORY });
	report = meter_report(&meter, NULL, (struct cpu_rest){ 0 }, 1000, 2000);
	assert_near(report.coverage[MEASURE_MEMORY], 0.75);
	assert_near(report.coverage[MEASURE_RMA], 1);
	report = meter_report(&meter, NULL, (struct cpu_rest){ 0 }, 2000, 3000);
	assert_near(report.coverage[MEASURE_MEMORY], 1);
}

TEST(lost_records_lower_the_coverage_of_the_interval_that_overflowed)
{
	struct meter meter = { .on = true };
	struct cpu_report report;

	for (int i = 0; i < 1000; i++)
		take(&meter, (struct event){ .type = EVENT_SAMPLE });
	take(&meter, (struct event){ .type = EVENT_OVERFLOW });
	take(&meter, (struct event){ .type = EVENT_LOST, .lost = 3000 });
	report = meter_report(&meter, NULL, (struct cpu_rest){ 0 }, 0, 1000);
	ck_assert_double_eq_tol(report.coverage[MEASURE_MEMORY], 0.25, 0.001);

	take(&meter, (struct event){ .type = EVENT_LOST, .lost = 3000 });
	report = meter_report(&meter, NULL, (struct cpu_rest){ 0 }, 1000, 2000);
	assert_near(report.coverage[MEASURE_MEMORY], 1);
}

TEST(a_tick_gets_the_period_of_its_time)
{
	struct meter meter = { .events[MEASURE_MEMORY] = {
				       .pace.period = 2, .old_period = 40, .changed_at = 100 } };
	struct event early = { 99, EVENT_SAMPLE }, late = { 101, EVENT_SAMPLE };

	meter_take(&meter, &early, true);
	meter_take(&meter, &late, true);
	ck_assert_uint_eq(early.sample.period, 40);
	ck_assert_uint_eq(late.sample.period, 2);
}
