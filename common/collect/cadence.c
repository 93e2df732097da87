#include "common/collect/cadence.h"

#include "common/util/alloc.h"
#include "common/util/clock.h"

#define USUAL_REST_NS (100 * NS_PER_MS)
/* With fewer events a second than this, waking up is most of what a round costs. */
#define QUIET_EVENTS 400
#define QUIET_REST_NS (250 * NS_PER_MS)
/* In a long interval. A process that lives between two of them is too light to need a verdict. */
#define QUIET_ROUNDS 10
#define LONGEST_REST_NS (2 * NS_PER_S)
/* Past this the samplers' buffers would outgrow the caches. */
#define BUSY_ROUND_EVENTS 8192
#define BUSY_REST_NS (10 * NS_PER_MS)

/* One process that ends is no reason to hurry: it takes several rounds with late samples. */
#define COUNT_FOR_NS NS_PER_S
#define LATE_ROUNDS 3
#define LATE_SHARE 0.02
#define HURRY_FOR_NS (5 * NS_PER_S)
#define SHORTEST_REST_NS (2 * NS_PER_MS)
/* Of one CPU, what hurried rounds may take. */
#define NARROW_LOAD 0.1
#define BROAD_LOAD 0.02

static void count_late(struct cadence *cadence, const struct round_report *round, uint64_t now)
{
	if (now > cadence->counted_from + COUNT_FOR_NS) {
		cadence->counted_from = now;
		cadence->samples = cadence->late = cadence->late_rounds = 0;
	}
	cadence->samples += round->samples;
	cadence->late += round->late;
	cadence->late_rounds += round->late > 0;
	if (round->late)
		cadence->wary_until = now + HURRY_FOR_NS;
	if (cadence->late_rounds >= LATE_ROUNDS &&
	    (double)cadence->late > LATE_SHARE * (double)cadence->samples)
		cadence->until = now + HURRY_FOR_NS;
}

static uint64_t longest_rest(const struct cadence *cadence, const struct round_report *round,
			     uint64_t now)
{
	const uint64_t rest_ns =
		CLAMP(cadence->interval_ns / QUIET_ROUNDS, QUIET_REST_NS, LONGEST_REST_NS);
	const bool quiet = round->events * NS_PER_S <
			   QUIET_EVENTS * (rest_ns / QUIET_REST_NS) * cadence->rest_ns;

	return cadence->may_slow && quiet && now >= cadence->wary_until ? rest_ns : USUAL_REST_NS;
}

uint64_t cadence_after_round(struct cadence *cadence, const struct round_report *round,
			     uint64_t now)
{
	count_late(cadence, round, now);
	cadence->cost_ns += ((double)round->cost_ns - cadence->cost_ns) / 8;
	cadence->rest_ns = round->events > BUSY_ROUND_EVENTS
				   ? BUSY_REST_NS
				   : CLAMP(2 * cadence->rest_ns, BUSY_REST_NS,
					   longest_rest(cadence, round, now));
	if (now < cadence->until) {
		const double affordable = cadence->cost_ns / cadence->scale /
					  (cadence->narrow ? NARROW_LOAD : BROAD_LOAD);

		cadence->rest_ns = CLAMP((uint64_t)affordable, SHORTEST_REST_NS, cadence->rest_ns);
	}
	return cadence->rest_ns;
}
