#include "common/collect/haste.h"

#include "common/util/alloc.h"
#include "common/util/clock.h"

#define USUAL_REST_NS (100 * NS_PER_MS)
/* With fewer events a second than this, waking up is most of what a round costs. */
#define QUIET_EVENTS 400
#define QUIET_REST_NS (250 * NS_PER_MS)
/* Past this the samplers' buffers would outgrow the caches. */
#define BUSY_ROUND_EVENTS 8192
#define BUSY_REST_NS (10 * NS_PER_MS)

/* One process that ends is no reason for haste: it takes several rounds with late samples. */
#define COUNT_FOR_NS NS_PER_S
#define LATE_ROUNDS 3
#define LATE_SHARE 0.02
#define HASTE_FOR_NS (5 * NS_PER_S)
#define SHORTEST_REST_NS (2 * NS_PER_MS)
/* Of one CPU, what rounds may take in haste. */
#define NARROW_LOAD 0.1
#define BROAD_LOAD 0.02

static void count_late(struct haste *haste, const struct round_report *round, uint64_t now)
{
	if (now > haste->counted_from + COUNT_FOR_NS) {
		haste->counted_from = now;
		haste->samples = haste->late = haste->late_rounds = 0;
	}
	haste->samples += round->samples;
	haste->late += round->late;
	haste->late_rounds += round->late > 0;
	if (round->late)
		haste->wary_until = now + HASTE_FOR_NS;
	if (haste->late_rounds >= LATE_ROUNDS &&
	    (double)haste->late > LATE_SHARE * (double)haste->samples)
		haste->until = now + HASTE_FOR_NS;
}

static uint64_t longest_rest(const struct haste *haste, const struct round_report *round,
			     uint64_t now)
{
	const bool quiet = round->events * NS_PER_S < QUIET_EVENTS * haste->rest_ns;

	return haste->may_slow && quiet && now >= haste->wary_until ? QUIET_REST_NS : USUAL_REST_NS;
}

uint64_t haste_after_round(struct haste *haste, const struct round_report *round, uint64_t now)
{
	count_late(haste, round, now);
	haste->cost_ns += ((double)round->cost_ns - haste->cost_ns) / 8;
	haste->rest_ns = round->events > BUSY_ROUND_EVENTS ? BUSY_REST_NS
							   : CLAMP(2 * haste->rest_ns, BUSY_REST_NS,
								   longest_rest(haste, round, now));
	if (now < haste->until) {
		const double affordable =
			haste->cost_ns / haste->scale / (haste->narrow ? NARROW_LOAD : BROAD_LOAD);

		haste->rest_ns = CLAMP((uint64_t)affordable, SHORTEST_REST_NS, haste->rest_ns);
	}
	return haste->rest_ns;
}
