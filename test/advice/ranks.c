/* A launcher's ranks stay where it has bound them, and their pages come to them. */
#include "common/advice/shell.h"
#include "common/util/clock.h"
#include "test/advice/fixture.h"

static struct constraints *service;
static bool sampled = true;

/* SCENE_PID has started a rank on each node, of 64 MiB. Both are half busy. */
static const struct advice *advise_job(const char *parent, int second_pages_on)
{
	const struct service job = { process_is_launcher(parent) ? SERVICE_JOB : SERVICE_TREE, 7,
				     SCENE_PID, parent };
	struct inventory *inventory = inventory_new();

	inventory->parts = INVENTORY_PLACEMENT;
	vec_add(&inventory->processes,
		(struct inventory_process){ SCENE_PID, 1, true, .name = parent, .names = { job } });
	for (int rank = 0; rank < 2; rank++) {
		const int pid = SCENE_PID + 1 + rank, node = rank ? second_pages_on : 0;
		struct inventory_process entry = { pid,
						   SCENE_PID,
						   true,
						   .name = "solver",
						   .names = { job },
						   .footprint = { true } };

		idset_add(&entry.runs_on, rank);
		idset_add(&entry.cpus_allowed, 2 * rank);
		node_bytes_add(&entry.footprint.resident[MEMORY_PRIVATE], (unsigned int)node,
			       64 * MIB);
		vec_add(&inventory->processes, entry);
		scene_fork(pid, SCENE_PID);
		scene_event(EVENT_RUNTIME, .pid = pid, .runtime = { NS_PER_S / 2 });
		loads(sampled * 500, 0, 64, .pid = pid, .cpu = 2 * rank, .node = node,
		      .period = 30000);
	}
	for (int cpu = 0; cpu < 4; cpu++)
		scene_event(EVENT_CPU, .cpu = cpu, .report = scene_report(cpu / 2));
	scene_event(EVENT_INVENTORY, .inventory = inventory);
	inventory_release(inventory);
	return fixture_advise();
}

static void assert_commands(const struct advice *advice, const char *run, const char *undo)
{
	AUTO_FREE char *forth = NULL, *back = NULL;

	ck_assert_uint_eq(advice->advised.count, 1);
	forth = shell_command(advice->advised.items->workload->finding->actions, NULL);
	back = shell_command(advice->advised.items->workload->finding->commands.undo, NULL);
	assert_has(forth, run);
	ck_assert_pstr_eq(back, undo);
}

TEST(ranks_beside_their_pages_are_healthy)
{
	fixture_start(WITH_IBS);
	ck_assert_int_eq(advise_job("mpirun", 1)->verdict, VERDICT_HEALTHY);
}

TEST(only_the_misplaced_rank_has_its_pages_moved)
{
	fixture_start(WITH_IBS);
	assert_commands(advise_job("mpirun", 0), "migratepages 102 0 1", "migratepages 102 1 0");
}

static const struct advice *advise_on_bound_memory(const char *parent)
{
	service = fixture_start(WITH_IBS);
	service->bindings.items->policy = POLICY_BOUND;
	idset_add(&service->bindings.items->nodes, 0);
	return advise_job(parent, 0);
}

TEST(ranks_are_not_gathered_where_other_processes_would_be)
{
	const struct finding *finding =
		advise_on_bound_memory("server")->advised.items->workload->finding;

	ck_assert_int_eq(finding->move, MOVE_THREADS);
	finding = advise_on_bound_memory("mpirun")->advised.items->workload->finding;
	ck_assert_int_eq(finding->move, MOVE_PAGES);
	ck_assert_int_eq(finding->obstacle, OBSTACLE_LAUNCHER);
}

TEST(by_placement_too_each_ranks_own_memory_could_be_local)
{
	sampled = false;
	service = fixture_start(0);
	service->bindings.items->policy = POLICY_BOUND;
	idset_add(&service->bindings.items->nodes, 0);
	ck_assert_double_lt(advise_job("mpirun", 0)->advised.items->workload->finding->floor.value,
			    0.01);
	sampled = true;
}
