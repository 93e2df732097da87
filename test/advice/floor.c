/* The floor decides, on services whose every page has known users; and with less and less evidence.
 */
#include "common/advice/shell.h"
#include "common/util/clock.h"
#include "test/advice/fixture.h"
#include "test/mgen/random.h"

#include <math.h>

#define KIB UINT64_C(1024)
#define SIZE_MIB 256
#define KERNEL UINT64_C(0xffff888000000000)

/* Who uses the two halves of a service's memory, and where they are. */
enum users { BY_FIRST_NODE, BY_STRIPES, BY_BOTH, USERS };
enum pages { WITH_USER, ON_FIRST, ON_SECOND, ALTERNATING, BY_HUGE_PAGE, PAGES };

struct half {
	enum users users;
	enum pages pages;
	uint64_t stripe;
};

struct usage_plan {
	struct half halves[2];
	double first_share; /* Of the accesses. */
	enum policy policy;
};

struct sight {
	unsigned int abilities;
	int samples, fills;
	bool no_inventory;
};

static struct constraints *service;
static uint64_t seed;

static uint64_t below(uint64_t limit)
{
	seed = random_next(seed);
	return (seed >> 24) % limit;
}

static int user_of(const struct half *half, uint64_t offset)
{
	if (half->users == BY_BOTH)
		return (int)below(2);
	return half->users == BY_STRIPES && offset / half->stripe % 2;
}

static int node_of_page(const struct half *half, uint64_t offset)
{
	if (half->pages == ALTERNATING || half->pages == BY_HUGE_PAGE ||
	    (half->pages == WITH_USER && half->users == BY_BOTH))
		return (int)(hash_mix(1,
				      offset / (half->pages == BY_HUGE_PAGE ? 2 * MIB : 4 * KIB)) >>
				     40 &
			     1);
	return half->pages == WITH_USER ? user_of(half, offset) : half->pages == ON_SECOND;
}

static struct scene_sample draw(const struct usage_plan *layout)
{
	const bool second = (double)below(1000) >= 1000 * layout->first_share;
	const uint64_t offset = SIZE_MIB * MIB * second / 2 + below(SIZE_MIB * MIB / 2);
	const int user = user_of(&layout->halves[second], offset);

	return (struct scene_sample){ OP_LOAD, .tid = 101 + user, .cpu = 2 * user,
				      .node = node_of_page(&layout->halves[second], offset),
				      .addr = HEAP + offset };
}

/* By the definition: a page that both nodes use alike is half remote wherever it is. */
static double true_floor(const struct usage_plan *layout)
{
	return (layout->halves[0].users == BY_BOTH) * layout->first_share / 2 +
	       (layout->halves[1].users == BY_BOTH) * (1 - layout->first_share) / 2;
}

static double true_share(const struct usage_plan *layout)
{
	int remote = 0;

	for (int i = 0; i < 20000; i++) {
		const struct scene_sample sample = draw(layout);

		remote += sample.cpu / 2 != sample.node;
	}
	return remote / 20000.0;
}

static bool uses_both_nodes(const struct usage_plan *layout)
{
	return layout->halves[0].users != BY_FIRST_NODE || layout->halves[1].users != BY_FIRST_NODE;
}

static void take_inventory(const struct usage_plan *layout, const struct sight *sight)
{
	struct inventory_process entry = { SCENE_PID, .in_scope = true, .name = "",
					   .footprint = { true } };
	struct inventory *inventory = inventory_new();

	for (uint64_t at = 0; at < SIZE_MIB * MIB; at += 68 * KIB)
		node_bytes_add(
			&entry.footprint.resident[MEMORY_PRIVATE],
			(unsigned int)node_of_page(&layout->halves[at >= SIZE_MIB * MIB / 2], at),
			68 * KIB);
	node_bytes_free(&service->resident);
	node_bytes_merge(&service->resident, &entry.footprint.resident[MEMORY_PRIVATE]);
	idset_parse_list(&entry.runs_on, uses_both_nodes(layout) ? "0-1" : "0");
	inventory->parts = INVENTORY_PLACEMENT;
	vec_add(&inventory->processes, entry);
	if (!sight->no_inventory)
		scene_event(EVENT_INVENTORY, .inventory = inventory);
	inventory_release(inventory);
}

/* Each node that it uses is kept busy, so its threads cannot all go to one. */
static void run(const struct usage_plan *layout, struct sight sight)
{
	const uint64_t run_ns = (2 + 2 * uses_both_nodes(layout)) * NS_PER_S;

	service = fixture_start(sight.abilities);
	service->bindings.items->policy = layout->policy;
	idset_parse_start(&service->bindings.items->nodes, layout->policy ? "0-1" : NULL);
	take_inventory(layout, &sight);
	scene_event(EVENT_RUNTIME, .pid = SCENE_PID, .runtime = { run_ns });
	for (int cpu = 0; cpu < 4; cpu++)
		scene_event(EVENT_CPU, .cpu = cpu, .report = scene_report(cpu / 2));
	for (int i = 0; i < sight.samples; i++) {
		struct scene_sample sample = draw(layout);

		/* A load from memory every 100 ns; or ticks that cover the time. */
		sample.period = run_ns / (uint64_t)sight.samples /
				(sight.abilities == WITH_TIMER ? 1 : 100);
		scene_feed(1, sample);
	}
	for (int i = 0; i < sight.fills; i++) {
		const struct scene_sample sample = draw(layout);

		scene_samples(1,
			      .measure = sample.cpu / 2 == sample.node ? MEASURE_LMA : MEASURE_RMA,
			      .tid = sample.tid, .cpu = sample.cpu,
			      .period = run_ns / 100 / (uint64_t)sight.fills);
	}
}

static const struct sight full_sight = { WITH_COUNTERS, 3000, 300 };

static const struct finding *assert_cause(enum cause cause, const char *said, double floor_pct)
{
	const struct advice *advice = fixture_advise();
	const struct finding *finding;
	AUTO_FREE char *evidence = NULL;

	ck_assert_uint_eq(advice->advised.count, 1);
	finding = advice->advised.items->workload->finding;
	evidence = wording_of_finding(advice, advice->advised.items);
	ck_assert_str_eq(cause_name(finding->symptom.cause), cause_name(cause));
	assert_has(evidence, said);
	ck_assert_double_eq_tol(100 * finding->floor.value, floor_pct, 7);
	return finding;
}

static void assert_healthy(enum reason reason, enum basis basis)
{
	const struct advice *advice = fixture_advise();

	ck_assert_str_eq(verdict_name(advice->verdict), "healthy");
	ck_assert_int_eq(advice->unadvised.items->reason, reason);
	ck_assert_int_eq(advice_basis(advice), basis);
}

static struct usage_plan whole(struct half half, enum policy policy)
{
	return (struct usage_plan){ { half, half }, 0.5, policy };
}

#define RUN(sight, policy, ...) \
	run((struct usage_plan[]){ whole((struct half){ __VA_ARGS__ }, policy) }, sight)

TEST(an_interleave_is_left_alone_only_if_nodes_share_its_pages)
{
	RUN(full_sight, POLICY_INTERLEAVED, BY_BOTH, ALTERNATING);
	assert_healthy(REASON_SPREAD, BASIS_SAMPLES);
	RUN(full_sight, POLICY_INTERLEAVED, BY_FIRST_NODE, ALTERNATING);
	ck_assert_int_eq(assert_cause(CAUSE_POLICY, "is interleaved", 0)->actions->kind,
			 ACTION_MOVE_ALL_PAGES);
	RUN(full_sight, POLICY_INTERLEAVED, BY_STRIPES, ALTERNATING, 128 * MIB);
	ck_assert_int_eq(assert_cause(CAUSE_POLICY, "is interleaved", 0)->actions->mode,
			 MIGRATE_FORCE);
}

TEST(stripes_within_huge_pages_are_told_from_shared_ones_and_from_small_pages)
{
	RUN(full_sight, POLICY_DEFAULT, BY_STRIPES, BY_HUGE_PAGE, 512 * KIB);
	service->transparent_bytes = SIZE_MIB * MIB;
	assert_cause(CAUSE_HUGE_PAGES, "transparent", 0);
	RUN(full_sight, POLICY_DEFAULT, BY_BOTH, BY_HUGE_PAGE);
	service->transparent_bytes = SIZE_MIB * MIB;
	assert_healthy(REASON_SPREAD, BASIS_SAMPLES);
	RUN(full_sight, POLICY_DEFAULT, BY_STRIPES, ON_FIRST, 512 * KIB);
	assert_cause(CAUSE_FIRST_TOUCH, "too small to be moved", 0);
	RUN(full_sight, POLICY_DEFAULT, BY_STRIPES, ALTERNATING, 512 * KIB);
	assert_cause(CAUSE_UNEXPLAINED, "no known cause", 0);
}

/* Every 200 ms, each of 512 blocks goes to a thread at random; or both threads use them all. */
static void pass_blocks(bool shared, enum allocator allocator)
{
	RUN(((struct sight){ WITH_IBS }), POLICY_DEFAULT, BY_BOTH, ALTERNATING);
	service->allocator = allocator;
	for (uint64_t i = 0; i < 8000; i++) {
		const uint64_t block = below(512);
		const int user = (int)(shared ? below(2) : hash_mix(block, i / 400) >> 40 & 1);

		scene_wait(NS_PER_MS / 2);
		scene_loads(1, .tid = 101 + user, .cpu = 2 * user, .node = (int)block % 2,
			    .addr = HEAP + block * 64 * KIB + below(64 * KIB), .period = 5000);
	}
}

TEST(blocks_that_pass_between_nodes_are_told_from_shared_ones)
{
	AUTO_FREE char *lasting = NULL;
	const struct advice *advice;

	pass_blocks(false, ALLOCATOR_JEMALLOC);
	advice = fixture_advise();
	ck_assert_uint_eq(advice->advised.count, 1);
	ck_assert_int_eq(advice->advised.items->workload->finding->symptom.cause, CAUSE_ALLOCATOR);
	lasting = shell_lasting(advice->advised.items->workload,
				&advice->advised.items->workload->finding->lasting);
	assert_has(lasting, "percpu_arena:percpu");
	pass_blocks(true, ALLOCATOR_JEMALLOC);
	assert_healthy(REASON_SPREAD, BASIS_SAMPLES);
}

/*
 * Both threads read all of `mib` MiB. Their samples come a tenth of a second at a time from each
 * CPU. One thread may also have a hot word, with a fiftieth of all samples.
 */
static const struct {
	uint64_t mib;
	bool hot_word;
} tables[] = { { 4, false }, { 64, true } };

TEST_TIMES(neither_the_order_of_samples_nor_a_hot_word_makes_shared_data_seem_handed_on,
	   ARRAY_SIZE(tables))
{
	RUN(((struct sight){ WITH_IBS }), POLICY_DEFAULT, BY_BOTH, ALTERNATING);
	service->allocator = ALLOCATOR_JEMALLOC;
	for (uint64_t i = 0; i < 40000; i++) {
		const int user = (int)(i / 100 % 2);
		const bool hot = tables[_i].hot_word && user && i % 25 == 0;
		const uint64_t block = hot ? 0 : below(16 * tables[_i].mib);

		scene_loads(1, .tid = 101 + user, .cpu = 2 * user, .node = (int)block % 2,
			    .time = NS_PER_S + (i / 200 * 100 + i % 100) * NS_PER_MS +
				    below(NS_PER_MS),
			    .addr = HEAP + block * 64 * KIB + below(hot ? 8 : 64 * KIB),
			    .period = 1000);
	}
	assert_healthy(REASON_SPREAD, BASIS_SAMPLES);
}

TEST(a_copy_is_offered_only_for_data_that_is_not_seen_to_be_written)
{
	RUN(full_sight, POLICY_DEFAULT, BY_BOTH, ON_FIRST);
	assert_cause(CAUSE_SHARED, "a copy or an instance for each node", 50);
	RUN(full_sight, POLICY_DEFAULT, BY_BOTH, ON_FIRST);
	scene_samples(1, .op = OP_STORE, .addr = HEAP);
	ck_assert(!assert_cause(CAUSE_SHARED, "Interleaving", 50)->only_read);
}

TEST(the_kernels_memory_is_part_of_the_floor)
{
	RUN(full_sight, POLICY_DEFAULT, BY_FIRST_NODE, ON_SECOND);
	scene_loads(1000, .node = 1, .addr = KERNEL, .flags = SAMPLE_KERNEL, .period = 6666);
	assert_cause(CAUSE_MISPLACED, "25 points that are the kernel's", 25);
}

TEST(thin_samples_leave_the_verdict_to_the_counters_or_to_placement)
{
	const struct sight counted = { WITH_COUNTERS, 3, 300 }, bare = { WITH_IBS, 3 };

	RUN(counted, POLICY_DEFAULT, BY_FIRST_NODE, ON_SECOND);
	assert_cause(CAUSE_MISPLACED, "by which 100% of its fills are remote", 0);
	RUN(counted, POLICY_DEFAULT, BY_FIRST_NODE, ON_FIRST);
	assert_healthy(REASON_LOCAL, BASIS_COUNTERS);
	RUN(bare, POLICY_DEFAULT, BY_FIRST_NODE, ON_SECOND);
	assert_cause(CAUSE_MISPLACED, "This rests on placement:", 0);
	RUN(bare, POLICY_DEFAULT, BY_FIRST_NODE, ON_FIRST);
	assert_healthy(REASON_LOCAL, BASIS_PLACEMENT);
}

TEST(remote_fills_of_threads_on_two_nodes_do_not_tell_the_cause)
{
	RUN(((struct sight){ WITH_COUNTERS, 3, 300 }), POLICY_DEFAULT, BY_STRIPES, ON_FIRST, MIB);
	ck_assert_int_eq(fixture_advise()->verdict, VERDICT_UNKNOWN);
}

TEST(a_server_with_all_its_memory_at_hand_may_have_some_remote_fills_of_the_kernels)
{
	RUN(((struct sight){ WITH_COUNTERS, 3 }), POLICY_DEFAULT, BY_FIRST_NODE, ON_FIRST);
	scene_samples(220, .measure = MEASURE_RMA, .period = 10000);
	scene_samples(1780, .measure = MEASURE_LMA, .period = 10000);
	assert_healthy(REASON_LOCAL, BASIS_COUNTERS);
}

TEST(local_samples_and_placement_are_no_good_news_beside_remote_fills)
{
	RUN(((struct sight){ WITH_COUNTERS, 3000 }), POLICY_DEFAULT, BY_FIRST_NODE, ON_FIRST);
	scene_samples(200, .measure = MEASURE_RMA, .period = 50000);
	scene_samples(100, .measure = MEASURE_LMA, .period = 50000);
	assert_cause(CAUSE_UNEXPLAINED, "67% remote", 0);
}

TEST(memory_that_is_away_and_proven_unused_is_no_finding)
{
	const struct usage_plan layout = {
		{ { BY_FIRST_NODE, ON_FIRST }, { BY_FIRST_NODE, ON_SECOND } }, 1
	};

	run(&layout, full_sight);
	assert_healthy(REASON_LOCAL, BASIS_SAMPLES);
}

/* As a writer looks to a source that sees only loads, or any process in a gap of the sampling. */
TEST(few_misses_do_not_prove_that_the_memory_which_is_away_is_unused)
{
	RUN(((struct sight){ WITH_COUNTERS }), POLICY_DEFAULT, BY_FIRST_NODE, ON_SECOND);
	scene_samples(100, .measure = MEASURE_CYCLES);
	assert_cause(CAUSE_MISPLACED, "This rests on placement:", 0);
	RUN(((struct sight){ WITH_TIMER }), POLICY_DEFAULT, BY_FIRST_NODE, ON_SECOND);
	scene_samples(2000, .op = OP_OTHER, .period = NS_PER_MS);
	assert_cause(CAUSE_MISPLACED, "This rests on placement:", 0);
	for (uint64_t mib = 1; mib <= SIZE_MIB; mib *= SIZE_MIB) {
		RUN(((struct sight){ WITH_IBS }), POLICY_DEFAULT, BY_FIRST_NODE, ON_SECOND);
		scene_spray(1000, HEAP, 0, 1,
			    (struct scene_sample){ .node = 1, .level = LEVEL_L1 });
		for (int i = 0; i < 400; i++)
			scene_samples(1, .op = OP_STORE, .addr = HEAP + below(mib * MIB), .node = 1,
				      .level = LEVEL_L1);
		ck_assert_int_eq(fixture_advise()->verdict,
				 mib == 1 ? VERDICT_HEALTHY : VERDICT_FINDINGS);
	}
}

TEST(no_fills_are_no_good_news_of_a_process_that_nothing_sampled)
{
	RUN(((struct sight){ WITH_COUNTERS, .no_inventory = true }), POLICY_DEFAULT, BY_FIRST_NODE,
	    ON_SECOND);
	ck_assert_int_eq(fixture_advise()->verdict, VERDICT_UNKNOWN);
}

TEST(a_light_process_is_a_finding_only_if_it_loses_a_hundredth_of_a_cpu)
{
	for (uint64_t period = 100; period <= 10000; period *= 100) {
		service = fixture_start(WITH_IBS);
		scene_event(EVENT_RUNTIME, .pid = SCENE_PID, .runtime = { NS_PER_S / 20 });
		scene_event(EVENT_CPU, .report = scene_report(0));
		loads(100, 0, 64, .node = 1, .latency = 600, .period = period);
		ck_assert_uint_eq(fixture_advise()->advised.count, period > 100);
	}
}

TEST(pages_that_a_fork_left_to_workers_on_two_nodes_are_shared_and_not_theirs_to_move)
{
	const struct service tree = { SERVICE_TREE, 7, SCENE_PID, "server" };
	struct inventory *inventory = inventory_new();
	const struct finding *finding;

	service = fixture_start(WITH_IBS);
	service->bindings.items->forked = true;
	inventory->parts = INVENTORY_NAMES;
	scene_fork(SCENE_PID + 1, SCENE_PID);
	for (int worker = 0; worker < 2; worker++) {
		vec_add(&inventory->processes,
			(struct inventory_process){ SCENE_PID + worker, 1, true, .name = "",
						    .names = { tree } });
		scene_event(EVENT_RUNTIME, .pid = SCENE_PID + worker, .runtime = { 2 * NS_PER_S });
		for (int i = 0; i < 1000; i++)
			scene_loads(1, .pid = SCENE_PID + worker, .cpu = 2 * worker, .node = 1,
				    .addr = HEAP + below(32 * MIB), .period = 30000);
	}
	scene_event(EVENT_INVENTORY, .inventory = inventory);
	inventory_release(inventory);
	finding = fixture_advise()->workloads.list.items->finding;
	ck_assert_int_eq(finding->move, MOVE_NOTHING);
	ck_assert_double_eq_tol(finding->floor.value, 0.5, 0.07);
	ck_assert(finding->only_read);
}

static struct usage_plan generate(void)
{
	struct usage_plan layout = { .first_share = (double)below(101) / 100 };

	for (int i = 0; i < 2; i++)
		layout.halves[i] = (struct half){ (enum users)below(USERS),
						  (enum pages)below(PAGES), 256 * KIB << below(8) };
	if (layout.halves[0].pages == ALTERNATING && layout.halves[1].pages == ALTERNATING)
		layout.policy = POLICY_INTERLEAVED;
	return layout;
}

static enum verdict judge(const struct usage_plan *layout, struct sight sight)
{
	const uint64_t kind = hash_mix(0, (uint64_t)(1000 * layout->first_share)) % 4;

	seed = hash_mix(1, (uint64_t)(1000 * layout->first_share));
	run(layout, sight);
	service->transparent_bytes = kind == 0 ? SIZE_MIB * MIB : 0;
	service->pinned_bytes = kind == 1 ? SIZE_MIB * MIB : 0;
	return fixture_advise()->verdict;
}

TEST(nothing_well_above_its_floor_is_healthy_and_hidden_evidence_clears_no_finding)
{
	static const struct sight lesser[] = { { WITH_IBS, 3000, .no_inventory = true },
					       { WITH_IBS, 600 },
					       { WITH_COUNTERS, 100, 300 },
					       { WITH_COUNTERS, 5, 300 },
					       { WITH_COUNTERS, 5, 300, true },
					       { WITH_IBS, 5 },
					       { WITH_TIMER, 600 },
					       { WITH_TIMER, 30 },
					       { 0 } };
	int verdicts[3] = { 0 };

	for (int machine = 0; machine < 300; machine++) {
		const struct usage_plan layout =
			(seed = random_next((uint64_t)machine), generate());
		const double excess = true_share(&layout) - true_floor(&layout);
		const enum verdict full = judge(&layout, full_sight);

		verdicts[full]++;
		ck_assert_msg(full != VERDICT_HEALTHY || excess <= 0.15,
			      "machine %d is %.2f above its floor", machine, excess);
		for (size_t i = 0;
		     i < ARRAY_SIZE(lesser) && (excess > 0.15 || full == VERDICT_FINDINGS); i++)
			ck_assert_msg(judge(&layout, lesser[i]) != VERDICT_HEALTHY,
				      "machine %d, %.2f above its floor, is healthy with sight %zu",
				      machine, excess, i);
	}
	ck_assert_int_gt(verdicts[VERDICT_HEALTHY], 40);
	ck_assert_int_gt(verdicts[VERDICT_FINDINGS], 150);
	ck_assert_int_lt(verdicts[VERDICT_UNKNOWN], 30);
}
