#include "common/collect/budget.h"

#include "common/util/pagesize.h"

#include <math.h>

/* Interrupts a second. */
#define PER_CPU 500.0
#define PER_MACHINE 50000.0
#define PER_IDLE_CPU 25.0
/* A hardware sample is taken to cost 3 us, so a CPU with this many loses under 1%. */
#define PER_BURSTING_CPU 3000.0
#define ADDED_TICKS 173.0

#define IDLE_SHARE 0.2 /* Of the machine's budget, at most. */
/* Of a CPU's budget: for each core counter, for all of them, and for all with the cache events. */
#define COUNTER_SHARE 0.09
#define COUNTERS_SHARE 0.36
#define CACHE_COUNTERS_SHARE 0.8
/* The most that the source gets when everything is in scope. A clock can use all of its share. */
#define BROAD_SHARE 0.64
#define BROAD_CLOCK_SHARE 0.54

#define RING_SECONDS 1.0
#define STACK_SECONDS 0.2
#define BYTES_PER_RECORD 400
#define SMALLEST_RING ((size_t)32 << 10)
#define ALL_RINGS ((size_t)64 << 20)

/* A period stays while it gives between this share of the rate and all of it. */
#define LOWEST_USE 0.8
#define AIMED_USE 0.9
#define FIRST_HORIZON_S 0.05
#define LAST_HORIZON_S 1.6
/*
 * At its lowest limit, one interrupt a tick, the kernel throttles after every sample however long
 * the period. That still allows 100 a second, so below half of it backing off gains nothing.
 */
#define LEAST_THROTTLED_RATE 50

static bool is_clock(const struct event_plan *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE;
}

static double share_of(const struct plan *plan, enum measure measure, bool broad)
{
	const double most =
		plan->events[MEASURE_L1D_MISSES].name ? CACHE_COUNTERS_SHARE : COUNTERS_SHARE;
	const double cap =
		is_clock(&plan->events[MEASURE_MEMORY]) ? BROAD_CLOCK_SHARE : BROAD_SHARE;
	double counters = 0, each;

	for (int counter = MEASURE_RMA; counter < MEASURE_TICKS; counter++)
		counters += !!plan->events[counter].name;
	each = fmin(COUNTER_SHARE, most / fmax(counters, 1));
	return measure == MEASURE_MEMORY ? fmin(1 - counters * each, broad ? cap : 1) : each;
}

static double idle_cpu_rate(const struct budget *budget)
{
	return fmin(PER_IDLE_CPU, IDLE_SHARE * PER_MACHINE / budget->cpus) * fmin(budget->scale, 1);
}

double budget_idle_rate(const struct budget *budget, const struct plan *plan, enum measure measure)
{
	return measure == MEASURE_TICKS ? ADDED_TICKS
					: idle_cpu_rate(budget) * share_of(plan, measure, false);
}

/* What the idle CPUs leave of the machine's budget. */
static double left_for(const struct budget *budget, int sharers)
{
	return PER_MACHINE * budget->scale - (budget->cpus - sharers) * idle_cpu_rate(budget);
}

double budget_rate(const struct budget *budget, const struct plan *plan, enum measure measure,
		   int active)
{
	const int sharers = CLAMP(active, 1, budget->cpus);

	/* Their period never changes, since a tick does not carry a changed one. */
	if (measure == MEASURE_TICKS)
		return ADDED_TICKS;
	return fmin(PER_CPU * budget->scale, left_for(budget, sharers) / sharers) *
	       share_of(plan, measure, !budget->narrow);
}

double budget_unspent(const struct budget *budget, int active)
{
	const int sharers = CLAMP(active, 1, budget->cpus);

	return fmax(left_for(budget, sharers) - sharers * PER_CPU * budget->scale, 0);
}

double budget_most_burst(const struct budget *budget)
{
	/* Copying a stack makes a sample several times dearer. */
	if (budget->stack_bytes)
		return 0;
	return fmax(PER_BURSTING_CPU * fmin(budget->scale, 1) - PER_CPU * budget->scale -
			    ADDED_TICKS,
		    0);
}

size_t budget_ring_bytes(const struct budget *budget)
{
	const double bytes_each =
		RING_SECONDS * BYTES_PER_RECORD + STACK_SECONDS * (double)budget->stack_bytes;
	const double wanted = PER_CPU * budget->scale * bytes_each;
	size_t bytes = SMALLEST_RING;

	while ((double)bytes < wanted)
		bytes *= 2;
	/* Each ring has a control page too. */
	while (bytes > page_bytes() && (bytes + page_bytes()) * (size_t)budget->cpus > ALL_RINGS)
		bytes /= 2;
	return bytes;
}

static bool is_prime(unsigned int number)
{
	for (unsigned int divisor = 2; divisor * divisor <= number; divisor++)
		if (number % divisor == 0)
			return false;
	return true;
}

static uint64_t period_for(const struct event_plan *event, double occurrences, double rate)
{
	double period = occurrences / (rate * AIMED_USE);

	if (is_clock(event)) {
		/* A prime frequency does not beat against the scheduler's tick, or a program's. */
		unsigned int hertz = (unsigned int)fmax(rate, 1);

		while (!is_prime(hertz))
			hertz--;
		period = occurrences / hertz;
	}
	period = CLAMP(period, (double)event->min_period, (double)event->max_period);
	return (uint64_t)period / event->period_step * event->period_step;
}

struct pace pace_start(const struct event_plan *event, double rate)
{
	const double occurrences = event->first_rate > 0 ? event->first_rate : event->peak_rate;

	return (struct pace){ .period = period_for(event, occurrences, rate),
			      .occurrences = occurrences,
			      .horizon_s = FIRST_HORIZON_S };
}

static void restart(struct pace *pace, double occurrences, double horizon_s)
{
	pace->occurrences = occurrences;
	pace->horizon_s = fmin(horizon_s, LAST_HORIZON_S);
	pace->busy_s = pace->seen = 0;
}

/*
 * Too many interrupts are answered at once, too few only after a while. Only busy time counts:
 * an idle CPU that kept shortening its period would meet its next job with a storm.
 */
static void estimate(struct pace *pace, const struct pace_step *step)
{
	const double period = (double)pace->period, seen = (double)step->samples * period;

	pace->busy_s += step->busy_s;
	pace->seen += seen;
	if (step->throttled && (double)step->samples > LEAST_THROTTLED_RATE * step->wall_s)
		restart(pace, 2 * fmax(pace->occurrences, seen / step->wall_s), LAST_HORIZON_S);
	else if (seen > 1.25 * pace->occurrences * step->wall_s + 3 * period)
		restart(pace, seen / step->wall_s, LAST_HORIZON_S);
	else if (step->lost)
		restart(pace, pace->occurrences, pace->horizon_s);
	else if (pace->busy_s >= pace->horizon_s)
		restart(pace, (pace->seen + period / 2) / pace->busy_s, 2 * pace->horizon_s);
}

bool pace_update(struct pace *pace, const struct event_plan *event, double rate,
		 const struct pace_step *step)
{
	const uint64_t before = pace->period;
	double use;

	if (!is_clock(event))
		estimate(pace, step);
	use = pace->occurrences / (double)pace->period / rate;
	if (use < LOWEST_USE || use > 1)
		pace->period = period_for(event, pace->occurrences, rate);
	return pace->period != before;
}
