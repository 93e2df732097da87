/* Advice for a service that has GPUs open. Its threads are on node 0, and its pages on node 1. */
#include "test/advice/fixture.h"

/* Its pages are pinned, so only a move of its threads could help. `gpus` has a digit for each. */
static const struct advice *advise_with(const char *gpus, int page_node)
{
	struct constraints *service = fixture_start(WITH_IBS);
	struct inventory *inventory = inventory_new();

	service->pinned_bytes = 128 * MIB;
	inventory->parts = INVENTORY_DEVICES;
	vec_add(&inventory->processes, (struct inventory_process){ SCENE_PID, .name = "" });
	for (; *gpus; gpus++) {
		struct device gpu = { DEVICE_GPU, "gpu", NULL, "nvidia", *gpus - '0' };

		vec_add(&gpu.users, SCENE_PID);
		vec_add(&inventory->devices, gpu);
	}
	scene_event(EVENT_INVENTORY, .inventory = inventory);
	inventory_release(inventory);
	scene_event(EVENT_RUNTIME, .pid = SCENE_PID, .runtime = { 1000000000 });
	loads(500, 0, 128, .node = page_node, .period = 20000);
	return fixture_advise();
}

static const struct {
	const char *gpus;
	enum move move;
} jobs[] = { { "01", MOVE_NOTHING },
	     { "101", MOVE_NOTHING },
	     { "0", MOVE_NOTHING },
	     { "11", MOVE_THREADS },
	     { "", MOVE_THREADS } };

TEST_EACH(threads_leave_their_node_only_if_their_gpu_is_surely_not_there, jobs)
{
	const struct advice *advice = advise_with(jobs[_i].gpus, 1);
	AUTO_FREE char *evidence = NULL;

	ck_assert_int_eq(advice->verdict, VERDICT_FINDINGS);
	ck_assert_int_eq(advice->advised.items->workload->finding->move, jobs[_i].move);
	evidence = wording_of_finding(advice, advice->advised.items);
	ck_assert_int_eq(!!strstr(evidence, "open on several nodes"),
			 !!strstr(jobs[_i].gpus, "01"));
}

TEST(a_local_job_that_has_every_gpu_open_is_healthy)
{
	ck_assert_int_eq(advise_with("01", 0)->verdict, VERDICT_HEALTHY);
}
