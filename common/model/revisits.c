#include "common/model/revisits.h"

#include "common/util/clock.h"
#include "common/util/intmap.h"

/* Smaller places would have too few samples, and larger ones would hold many blocks of a heap. */
#define PLACE_BYTES (32 << 10)
/* Any thread stays with its data for a short while. */
#define SOONEST_NS (2 * NS_PER_MS)
#define LATEST_NS (100 * NS_PER_MS)

int revisits_take(struct revisits *revisits, const struct event *sample, int node)
{
	const uint64_t place =
		hash_mix((uint64_t)sample->pid << 40, sample->sample.addr / PLACE_BYTES);
	struct visit *slot = &revisits->latest[place % ARRAY_SIZE(revisits->latest)];
	const struct visit before = *slot;

	*slot = (struct visit){ place, sample->time, node };
	if (before.place != place || sample->time < before.time + SOONEST_NS ||
	    sample->time > before.time + LATEST_NS)
		return REVISIT_KINDS;
	return before.node == node ? REVISIT_SAME_NODE : REVISIT_OTHER_NODE;
}
