/* Ranges that are put, erased and shared at random, beside a plain array. */
#include "common/model/extents.h"
#include "test/mgen/random.h"
#include "test/unit/unit.h"

#define SPACE 20000

static void assert_same(const struct extents *extents, const int *owners)
{
	int below = 0;

	for (uint64_t at = 0; at < SPACE; at++) {
		const struct extent *found = extents_find(extents, at);
		const struct neighbours near = extents_around(extents, at);

		below = owners[at] ? owners[at] : below;
		if ((found ? found->tid : 0) != owners[at] ||
		    (near.below ? near.below->tid : 0) != below)
			ck_abort_msg("they differ at %d", (int)at);
	}
}

TEST(a_fork_keeps_its_ranges_while_the_parent_changes_and_all_memory_comes_back)
{
	static int owners[SPACE], inherited[SPACE];
	size_t bytes = 0;
	struct extents parent = { &bytes }, child = { &bytes };
	uint64_t random = 1;

	for (int step = 1; step <= 20000; step++) {
		const uint64_t start = ((random = random_next(random)) >> 20) % SPACE;
		const uint64_t end =
			MIN(start + 1 + (random >> 50) % (step % 500 ? 9 : 900), SPACE);

		if (step % 3)
			extents_put(&parent, &(struct extent){ start, end, .tid = step });
		else
			extents_erase(&parent, start, end);
		for (uint64_t at = start; at < end; at++)
			owners[at] = step % 3 ? step : 0;
		if (step == 10000) {
			extents_share(&child, &parent);
			memcpy(inherited, owners, sizeof(owners));
		}
	}
	ck_assert_uint_gt(parent.chunks.count, 20);
	assert_same(&parent, owners);
	assert_same(&child, inherited);
	extents_clear(&parent);
	extents_clear(&child);
	ck_assert_uint_eq(bytes, 0);
}
