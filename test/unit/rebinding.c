/* Which policies the kernel remaps when a cpuset's nodes change: see its mpol_rebind_nodemask(). */
#include "common/sys/rebinding.h"
#include "test/unit/unit.h"

static const struct {
	const char *policy, *before, *after;
	bool changes;
} remappings[] = {
	{ "default", "1", "0-1", false },
	{ "local", "1", "0-1", false },
	{ "bind:1 anon=3", "1", "0-1", true },
	{ "bind:1 anon=3", "1", "1-2", false },
	{ "bind:1", "0-1", "1", false },
	{ "bind:0", "0-1", "1", true },
	{ "bind:2", "0,2", "0-2", true },
	{ "prefer:1", "1", "0-1", false },
	{ "prefer (many):1-2", "1-2", "0-2", false },
	{ "interleave:0-1", "0-1", "0-2", false },
	{ "weighted interleave:1-2", "1-2", "0-2", true },
	{ "bind=static:1", "1", "0-1", false },
	{ "bind=static:0", "0-1", "1", true },
	{ "bind=relative:0", "0", "0-1", true },
	{ "bind=balancing:1", "0-1", "0-2", true },
};

TEST_TIMES(policies_are_remapped_by_position, ARRAY_SIZE(remappings))
{
	AUTO_FREE struct idset before = { 0 }, after = { 0 };

	idset_parse_list(&before, remappings[_i].before);
	idset_parse_list(&after, remappings[_i].after);
	ck_assert_int_eq(rebinding_changes_policy(remappings[_i].policy, &before, &after),
			 remappings[_i].changes);
}
