/* Advice with no source, from where the threads and the pages are. */
#include "common/advice/shell.h"
#include "common/util/clock.h"
#include "test/advice/fixture.h"

static struct constraints *service;
static const struct advice *advice;

static void start(void)
{
	service = fixture_start(0);
}

/* Of SCENE_PID. */
struct situation {
	const char *runs_on;
	uint64_t mib[2];
	enum memory_kind kind;
	bool idle, unread, estimated;
	double hidden_cores; /* That are busy, with no process to show for it. */
	double kernel_cores, reaped_cores;
	bool narrow, ended;
	const char *policy, *basis;
};

static void advise_on(struct situation given)
{
	const uint64_t run_ns = given.idle ? NS_PER_S / 20 : NS_PER_S;
	struct inventory_process entry = { SCENE_PID, .in_scope = true, .name = "till",
					   .policy = given.policy,
					   .footprint = { !given.unread, given.estimated } };
	struct inventory *inventory = inventory_new();
	struct cpu_report report = { .online = true, .busy_ns = run_ns, .known_ns = NS_PER_S };

	idset_parse_list(&entry.runs_on, given.runs_on);
	for (unsigned int node = 0; node < 2; node++)
		node_bytes_add(&entry.footprint.resident[given.kind], node, given.mib[node] * MIB);
	inventory->parts = INVENTORY_PLACEMENT;
	vec_add(&inventory->processes, entry);
	scene_name(SCENE_PID, "till");
	scene_event(EVENT_RUNTIME, .pid = SCENE_PID,
		    .runtime = { run_ns, false, (uint64_t)(given.kernel_cores * NS_PER_S),
				 (uint64_t)(given.reaped_cores * NS_PER_S) });
	scene_event(EVENT_CENSUS, .census.narrow = given.narrow);
	scene_event(EVENT_CPU, .report = report);
	report.busy_ns = (uint64_t)(given.hidden_cores * NS_PER_S);
	scene_event(EVENT_CPU, .cpu = 1, .report = report);
	scene_event(EVENT_INVENTORY, .inventory = inventory);
	inventory_release(inventory);
	if (given.ended)
		scene_event(EVENT_EXIT, .pid = SCENE_PID);
	advice = given.ended ? fixture_advise_in((struct advice_scope){ .most_examined = 1,
									.ended_too = true })
			     : fixture_advise();
	ck_assert_str_eq(basis_name(advice_basis(advice)), given.basis ?: "placement");
}

static void assert_finding(enum memory_kind kind, enum cause cause, const char *command,
			   const char *said)
{
	AUTO_FREE char *spelt = NULL, *evidence = NULL;
	const struct assessment *first;

	advise_on((struct situation){ "0", { 32, 96 }, kind });
	ck_assert_int_eq(advice->verdict, VERDICT_FINDINGS);
	first = advice->advised.items;
	spelt = shell_command(first->workload->finding->actions, NULL);
	evidence = wording_of_finding(advice, first);
	ck_assert_int_eq(first->workload->finding->symptom.cause, cause);
	assert_has(spelt, command);
	assert_has(evidence, said);
	ck_assert_double_nan(first->lost_cores);
	ck_assert_ptr_null(strstr(evidence, "accesses"));
}

static void assert_verdict(struct situation given, enum verdict verdict, enum reason reason)
{
	advise_on(given);
	ck_assert_int_eq(advice->verdict, verdict);
	ck_assert_int_eq(vec_last(&advice->unadvised)->reason, reason);
}

static void set_policy(enum policy policy, const char *nodes)
{
	service->bindings.items->policy = policy;
	idset_parse_list(&service->bindings.items->nodes, nodes);
}

TEST(memory_away_from_busy_threads_is_a_finding_that_states_no_loss)
{
	start();
	assert_finding(MEMORY_PRIVATE, CAUSE_MISPLACED, "migratepages 100 1 0",
		       "75% of its memory is on node 1");
	assert_finding(MEMORY_FILE, CAUSE_PAGE_CACHE, "migratepages 100 1 0", "mapped files");
}

TEST(placement_has_the_usual_causes_and_commands)
{
	start();
	set_policy(POLICY_BOUND, "1");
	assert_finding(MEMORY_PRIVATE, CAUSE_POLICY, "taskset -apc 2-3 100", "75% of its memory");
	start();
	service->pinned_bytes = 128 * MIB;
	assert_finding(MEMORY_PRIVATE, CAUSE_PINNED, "taskset -apc 2-3 100", "75% of its memory");
	start();
	node_bytes_free(&service->room);
	assert_finding(MEMORY_PRIVATE, CAUSE_NODE_FULL, "taskset -apc 2-3 100", "room for 0 MiB");
	start();
	node_bytes_merge(&service->shared, &service->resident);
	assert_finding(MEMORY_SHARED, CAUSE_MISPLACED, "taskset -apc 2-3 100", "not free to move");
}

TEST(threads_and_all_but_the_libraries_on_one_node_are_healthy)
{
	start();
	assert_verdict((struct situation){ "1", { 3, 128 } }, VERDICT_HEALTHY, REASON_LOCAL);
	start();
	assert_verdict((struct situation){ "1",
					   { 3, 128 },
					   .hidden_cores = 0.9,
					   .kernel_cores = 0.05,
					   .narrow = true },
		       VERDICT_HEALTHY, REASON_LOCAL);
}

TEST(placement_that_proves_nothing_is_unknown)
{
	static const struct situation situations[] = {
		{ "0", { 4000, 40 } }, /* The hundredth that is away may be all that is hot. */
		{ "0-1", { 64, 64 } },
		{ "0-1", { 128, 0 } },
		{ "", { 128, 0 } },
		{ "0", .unread = true },
		{ "0", { 4000, 0 }, .estimated = true },
		{ "0", { 128, 0 }, .hidden_cores = 0.9 },
		{ "0", { 128, 0 }, .kernel_cores = 0.3 }, /* It may read the page cache. */
		{ "0", { 128, 0 }, .idle = true, .reaped_cores = 0.3, .narrow = true },
		{ "0", { 0, 128 }, .idle = true, .reaped_cores = 0.9, .narrow = true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(situations); i++) {
		start();
		assert_verdict(situations[i], VERDICT_UNKNOWN, REASON_NO_SAMPLES);
	}
}

TEST(an_interleave_is_a_finding_for_one_node_and_no_good_news_for_two)
{
	start();
	set_policy(POLICY_INTERLEAVED, "0-1");
	assert_finding(MEMORY_PRIVATE, CAUSE_POLICY, "migratepages 100 1 0", "is interleaved");
	start();
	set_policy(POLICY_INTERLEAVED, "0-1");
	assert_verdict((struct situation){ "0-1", { 60, 68 } }, VERDICT_UNKNOWN, REASON_NO_SAMPLES);
}

TEST(the_listed_policy_explains_a_service_that_has_ended)
{
	AUTO_FREE char *notice = NULL;

	start();
	advise_on((struct situation){ "0", { 0, 128 }, .ended = true, .policy = "bind:1" });
	ck_assert_uint_eq(advice->advised.count, 1);
	ck_assert_int_eq(advice->advised.items->workload->finding->symptom.cause, CAUSE_POLICY);
	notice = wording_of_notice(advice);
	assert_has(notice, "ended before");
}

/* It is back with its pages by the end of the interval. In the twin it was never away. */
TEST_TIMES(placement_proves_nothing_against_a_few_remote_samples, 2)
{
	fixture_start(WITH_IBS);
	loads(4, 0, 128, .node = 0, .period = 3000000);
	loads(1, 0, 128, .node = _i, .period = 3000000);
	advise_on((struct situation){ "0", { 128, 0 }, .basis = _i ? "samples" : NULL });
	ck_assert_int_eq(advice->verdict, _i ? VERDICT_UNKNOWN : VERDICT_HEALTHY);
}

TEST(a_service_that_hardly_runs_is_not_advised_by_placement)
{
	start();
	advise_on((struct situation){ "0", { 0, 128 }, .idle = true });
	ck_assert_uint_eq(advice->advised.count, 0);
}
