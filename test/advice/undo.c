/* RUN and then UNDO has to restore the start. */
#include "common/advice/shell.h"
#include "test/advice/fixture.h"

#define APPLY "numatop --apply -p 100"
#define UNDO "numatop --undo -p 100"

static void assert_printed(const char *run, const char *undo)
{
	const struct advice *advice = fixture_advise();
	const struct finding *finding;
	AUTO_FREE char *forth = NULL, *back = NULL;

	ck_assert_uint_eq(advice->advised.count, 1);
	finding = advice->advised.items->workload->finding;
	forth = shell_command(finding->commands.apply ?: finding->actions, NULL);
	back = shell_command(finding->commands.undo, NULL);
	assert_has(forth, run);
	assert_has(back, undo);
}

static const struct {
	uint64_t home_mib, away_mib;
	bool plain;
} splits[] = {
	{ 0, 128, true },  { 3, 32, true },    { 9, 460, true }, { 30, 66, false },
	{ 38, 62, false }, { 12, 400, false }, { 6, 10, false },
};

TEST_EACH(migratepages_is_advised_only_if_all_pages_began_on_one_node, splits)
{
	struct constraints *service = fixture_start(WITH_IBS);

	idset_filter(&service->cpuset.cpus, &service->cpuset.affinity, true);
	node_bytes_free(&service->resident);
	node_bytes_add(&service->resident, 0, splits[_i].home_mib * MIB);
	node_bytes_add(&service->resident, 1, splits[_i].away_mib * MIB);
	loads(500, 0, 128, .node = 1);
	if (splits[_i].plain)
		assert_printed("migratepages 100 1 0", "migratepages 100 0 1");
	else
		assert_printed(APPLY, UNDO);
}

TEST(only_the_pages_that_migrate_moved_go_back)
{
	struct constraints *service = fixture_start(WITH_IBS);

	idset_filter(&service->cpuset.cpus, &service->cpuset.affinity, true);
	node_bytes_add(&service->shared, 1, 100 * MIB);
	loads(500, 0, 128, .node = 1);
	assert_printed("numatop --migrate -p 100", UNDO);
}

/* Its pages are pinned on node 1, and it runs on node 0. */
static struct constraints *start_pinned(void)
{
	struct constraints *service = fixture_start(WITH_IBS);

	service->pinned_bytes = 128 * MIB;
	loads(500, 0, 128, .node = 1);
	return service;
}

TEST_TIMES(a_mask_comes_back_wide_only_if_it_was_the_cpusets, 2)
{
	struct constraints *service = start_pinned();

	idset_free(&service->cpuset.cpus);
	idset_parse_list(&service->cpuset.cpus, "0-2");
	service->binders.of[BOUND_CPUS].kind = BINDER_CGROUP;
	if (_i)
		idset_add(&service->cpuset.affinity, 2);
	assert_printed("taskset -apc 2 100", _i ? "taskset -apc 0-3 100" : "taskset -apc 0-1 100");
}

TEST(masks_that_are_not_all_known_are_left_to_the_journal)
{
	start_pinned()->cpuset.pinned_apart = true;
	assert_printed(APPLY, UNDO);
}

TEST(a_name_that_is_not_text_keeps_its_bytes)
{
	struct action widen = { ACTION_SET_CPUSET_NODES, .folder = "/caf\xe9\x01's" };
	AUTO_FREE char *command = shell_command(&widen, NULL);

	assert_has(command, ">'/caf'\"$(printf '\\351\\001')\"''\\''s/cpuset.mems'");
}
