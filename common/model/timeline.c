#include "common/model/timeline.h"

#include "common/util/alloc.h"

static void widen(struct timeline *timeline)
{
	for (size_t i = 0; i < TIMELINE_BINS / 2; i++) {
		const struct moment a = timeline->bins[2 * i], b = timeline->bins[2 * i + 1];

		timeline->bins[i] =
			(struct moment){ a.all + b.all,
					 a.stall_ns + b.stall_ns,
					 { a.weight[0] + b.weight[0], a.weight[1] + b.weight[1] },
					 a.square + b.square };
	}
	memset(timeline->bins + TIMELINE_BINS / 2, 0, sizeof(timeline->bins) / 2);
	timeline->count = howmany(timeline->count, 2);
	timeline->shift++;
}

struct moment *timeline_at(struct timeline *timeline, uint32_t tick)
{
	if (!timeline->count)
		timeline->first_tick = tick;
	tick -= MIN(tick, timeline->first_tick);
	while (tick >> timeline->shift >= TIMELINE_BINS)
		widen(timeline);
	timeline->count = MAX(timeline->count, (size_t)(tick >> timeline->shift) + 1);
	return &timeline->bins[tick >> timeline->shift];
}
