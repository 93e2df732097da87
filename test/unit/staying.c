/* The look-ups of a run that stays on. */
#include "common/lookup/lookups.h"

#include "test/unit/unit.h"

#include <unistd.h>

/* Returns whether that has to be looked up. */
static bool ask_policies(struct lookups *lookups, uint64_t service, uint64_t state)
{
	const int pid = getpid();
	bool pending;

	lookups_ask(lookups, service,
		    &(struct question){ ABOUT_CONSTRAINTS, pid, .pids = &pid, 1, state });
	pending = lookups_are_pending(lookups);
	ck_assert(lookups_await(lookups));
	return pending;
}

TEST(policies_are_read_again_only_once_their_state_has_changed)
{
	struct lookups *lookups = lookups_new();

	lookups_stay_on(lookups);
	ck_assert(ask_policies(lookups, 1, 7));
	ck_assert(ask_policies(lookups, 2, 7));
	do {
		usleep(20000);
		lookups_advance(lookups);
		ck_assert(!ask_policies(lookups, 1, 7));
	} while (!ask_policies(lookups, 2, 8));
	lookups_advance(lookups);
	ck_assert(!ask_policies(lookups, 1, 7));
	lookups_free(lookups);
}

TEST(a_function_is_named_without_its_line)
{
	struct lookups *lookups = lookups_new();
	AUTO(maps_free) struct maps maps = { 0 };
	struct question question = { ABOUT_CODE, getpid(), .address = (uintptr_t)lookups_advance };
	const struct answer *answer;

	maps_load(&maps, "", getpid());
	question.mapping = maps_find(&maps, question.address)->mapping;
	lookups_stay_on(lookups);
	lookups_ask(lookups, 1, &question);
	ck_assert(lookups_await(lookups));
	answer = lookups_ask(lookups, 1, &question);
	ck_assert_uint_eq(answer->lines.count, 1);
	ck_assert_str_eq(answer->lines.items[0].function, "lookups_advance");
	ck_assert(!answer->lines.items[0].file);
	lookups_free(lookups);
}
