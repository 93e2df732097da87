/* From samples and policies to a cause, a command and a prediction. */
#include "common/advice/shell.h"
#include "common/advice/span.h"
#include "test/advice/fixture.h"
#include "test/mgen/random.h"

#define KERNEL UINT64_C(0xffff888000000000)

static struct constraints *service;

static void start(unsigned int abilities, enum policy policy, const char *nodes)
{
	service = fixture_start(abilities);
	service->bindings.items->policy = policy;
	idset_parse_start(&service->bindings.items->nodes, nodes);
}

static void set_ids(struct idset *set, const char *list)
{
	idset_free(set);
	idset_parse_list(set, list);
}

static void set_mib(struct node_bytes *bytes, uint64_t on_0, uint64_t on_1)
{
	node_bytes_free(bytes);
	node_bytes_add(bytes, 0, on_0 * MIB);
	node_bytes_add(bytes, 1, on_1 * MIB);
}

static void share_pages(void)
{
	service->bindings.items->shared = true;
	node_bytes_merge(&service->shared, &service->resident);
}

/* SCENE_PID uses it. */
static void add_device(struct device device)
{
	struct inventory *inventory = inventory_new();

	inventory->parts = INVENTORY_DEVICES;
	vec_add(&device.users, SCENE_PID);
	vec_add(&inventory->devices, device);
	vec_add(&inventory->processes, (struct inventory_process){ SCENE_PID, .name = "" });
	scene_event(EVENT_INVENTORY, .inventory = inventory);
	inventory_release(inventory);
}

/* Of the first finding. */
static const struct advice *assert_advice(enum cause cause, const char *command,
					  double predicted_pct)
{
	const struct advice *advice = fixture_advise();
	const struct finding *finding;
	AUTO_FREE char *spelt = NULL;

	ck_assert_int_eq(advice->verdict, VERDICT_FINDINGS);
	finding = advice->advised.items->workload->finding;
	spelt = shell_command(finding->actions, NULL);
	ck_assert_int_eq(finding->symptom.cause, cause);
	assert_has(spelt, command);
	ck_assert_double_eq_tol(100 * finding->predicted, predicted_pct, 1);
	return advice;
}

static void assert_said(const struct advice *advice, const char *part)
{
	AUTO_FREE char *evidence = wording_of_finding(advice, advice->advised.items);

	assert_has(evidence, part);
}

TEST(the_kernels_part_stays_in_the_prediction)
{
	start(WITH_IBS, POLICY_DEFAULT, NULL);
	loads(700, 0, 128, .node = 1);
	scene_loads(200, .addr = KERNEL, .node = 1, .flags = SAMPLE_KERNEL);
	/* The kernel copying to the process's own pages. */
	loads(100, 0, 128, .node = 1, .flags = SAMPLE_KERNEL);
	assert_advice(CAUSE_MISPLACED, "migratepages 100 1 0", 20);
}

TEST(a_binding_to_another_node_moves_the_threads)
{
	start(WITH_IBS, POLICY_BOUND, "1");
	loads(500, 0, 128, .node = 1);
	assert_advice(CAUSE_POLICY, "taskset -apc 2-3 100", 0);
}

TEST(a_binding_to_its_own_node_is_no_cause)
{
	start(WITH_IBS, POLICY_BOUND, "0-1");
	loads(500, 0, 128, .node = 1);
	assert_advice(CAUSE_MISPLACED, "migratepages 100 1 0", 0);
}

TEST(threads_are_sent_only_to_cpus_that_they_may_have)
{
	start(WITH_IBS, POLICY_BOUND, "1");
	set_ids(&service->cpuset.cpus, "0-2");
	loads(500, 0, 128, .node = 1);
	assert_advice(CAUSE_POLICY, "taskset -apc 2 100", 0);
	set_ids(&service->cpuset.cpus, "0-1");
	loads(500, 0, 128, .node = 1);
	assert_said(assert_advice(CAUSE_POLICY, "numatop --migrate --force -p 100", 0),
		    "node 1 has no CPU that its threads may use");
}

TEST(nothing_is_advised_that_is_forbidden_or_does_not_fit)
{
	start(WITH_IBS, POLICY_DEFAULT, NULL);
	set_mib(&service->room, 68, 480);
	set_ids(&service->cpuset.cpus, "0-1");
	loads(500, 0, 4096, .node = 1);
	assert_advice(CAUSE_NODE_FULL, "--view nodes", 100);
}

TEST(threads_are_not_sent_to_fewer_cpus_than_they_keep_busy)
{
	start(WITH_IBS, POLICY_BOUND, "1");
	set_ids(&service->cpuset.cpus, "0-2");
	scene_event(EVENT_RUNTIME, .pid = SCENE_PID, .runtime = { 2000000000 });
	scene_event(EVENT_RUNTIME, .pid = SCENE_PID, .tid = 101, .runtime = { 1000000000 });
	scene_event(EVENT_RUNTIME, .pid = SCENE_PID, .tid = 102, .runtime = { 1000000000 });
	loads(250, 0, 128, .tid = 101, .node = 1);
	loads(250, 0, 128, .tid = 102, .node = 1);
	assert_advice(CAUSE_POLICY, "--migrate --force", 0);
}

TEST(pages_that_other_processes_map_stay_and_the_threads_move)
{
	start(WITH_IBS, POLICY_DEFAULT, NULL);
	share_pages();
	loads(500, 0, 128, .node = 1);
	assert_advice(CAUSE_MISPLACED, "taskset -apc 2-3 100", 0);
}

TEST(each_wandering_thread_is_pinned_beside_its_own_pages)
{
	start(WITH_IBS, POLICY_DEFAULT, NULL);
	for (int cpu = 0; cpu < 4; cpu++) {
		loads(100, 0, 64, .tid = 101, .cpu = cpu, .node = 0);
		loads(100, 64, 64, .tid = 102, .cpu = cpu, .node = 1);
	}
	assert_advice(CAUSE_WANDERING, "taskset -pc 0-1 101; taskset -pc 2-3 102", 0);
}

TEST(the_same_samples_are_first_touch_apart_and_shared_together)
{
	start(WITH_IBS, POLICY_DEFAULT, NULL);
	loads(300, 0, 50, .tid = 101, .cpu = 0, .node = 1);
	loads(300, 50, 78, .tid = 102, .cpu = 2, .node = 1);
	assert_advice(CAUSE_FIRST_TOUCH, "--migrate -p 100", 0);
	loads(300, 0, 128, .tid = 101, .cpu = 0, .node = 1);
	loads(300, 0, 128, .tid = 102, .cpu = 2, .node = 1);
	assert_advice(CAUSE_SHARED, "--migrate --interleave -p 100", 50);
}

TEST(a_bound_area_that_is_in_place_is_no_reason_to_force)
{
	start(WITH_IBS, POLICY_BOUND, "0-1");
	loads(300, 0, 64, .tid = 101, .cpu = 0, .node = 1);
	loads(300, 64, 64, .tid = 102, .cpu = 2, .node = 1);
	assert_advice(CAUSE_FIRST_TOUCH, "--migrate -p 100", 0);
}

TEST(what_a_fork_left_shared_is_not_taken_from_the_others)
{
	start(WITH_IBS, POLICY_DEFAULT, NULL);
	set_mib(&service->resident, 0, 35);
	share_pages();
	loads(500, 0, 32, .node = 1);
	assert_advice(CAUSE_MISPLACED, "taskset -apc 2-3 100", 0);
	scene_fork(101, SCENE_PID);
	loads(500, 0, 32, .node = 1);
	loads(500, 0, 32, .pid = 101, .cpu = 2, .node = 1);
	assert_advice(CAUSE_SHARED, "--view areas", 100);
}

TEST(so_many_samples_that_addresses_lose_detail_predict_the_same)
{
	start(WITH_IBS, POLICY_DEFAULT, NULL);
	for (int thread = 0; thread < 64; thread++)
		loads(3000, 64 * (uint64_t)thread, 64, .tid = 200 + thread, .cpu = thread / 16,
		      .node = 1);
	assert_advice(CAUSE_FIRST_TOUCH, "--migrate -p 100", 0);
}

TEST(threads_with_a_few_samples_each_are_not_pinned_by_chance)
{
	start(WITH_IBS, POLICY_DEFAULT, NULL);
	set_mib(&service->room, 0, 0);
	for (uint64_t i = 0, random = 1; i < 360; i++, random = random_next(random))
		loads(1, 0, 128, .tid = 200 + (int)i / 6, .cpu = (int)random_below(random, 4),
		      .node = (int)(random >> 63));
	ck_assert_uint_eq(fixture_advise()->advised.count, 0);
}

TEST(only_what_is_resident_needs_room)
{
	start(WITH_IBS, POLICY_DEFAULT, NULL);
	set_mib(&service->resident, 0, 600);
	loads(300, 0, 300, .tid = 101, .cpu = 0, .node = 1);
	loads(300, 3796, 300, .tid = 102, .cpu = 2, .node = 1);
	assert_advice(CAUSE_FIRST_TOUCH, "--migrate -p 100", 0);
}

TEST(a_few_samples_get_no_row_and_an_idle_process_comes_last)
{
	const struct advice *advice;

	start(WITH_IBS, POLICY_DEFAULT, NULL);
	loads(25, 0, 128, .pid = 1, .node = 1);
	loads(100, 0, 128, .pid = 2, .node = 1);
	loads(400, 0, 128, .pid = 3, .node = 1);
	loads(400, 128, 128, .pid = 3, .node = 0);
	advice = fixture_advise();
	ck_assert_uint_eq(advice->advised.count, 2);
	ck_assert_int_eq(advice->advised.items[0].root->id, 3);
	ck_assert_int_eq(advice->advised.items[1].root->id, 2);
	ck_assert_ptr_null(advice->advised.items->workload->finding->actions);
}

TEST(a_service_goes_to_its_device_and_is_never_sent_away_from_it)
{
	start(WITH_IBS, POLICY_DEFAULT, NULL);
	add_device((struct device){ DEVICE_GPU, "card0", .node = 1 });
	scene_event(EVENT_RUNTIME, .pid = SCENE_PID, .runtime = { 1000000000 });
	set_mib(&service->resident, 128, 0);
	loads(500, 0, 128, .node = 0);
	assert_advice(CAUSE_DEVICE, "taskset -apc 2-3 100 && migratepages 100 0 1", 0);
	start(WITH_IBS, POLICY_BOUND, "1");
	add_device((struct device){ DEVICE_GPU, "card0", .node = 0 });
	loads(500, 0, 128, .node = 1);
	assert_advice(CAUSE_POLICY, "--migrate --force", 0);
}

/* A server on node 0, most of whose accesses are the kernel's, to packets on node 1. */
static void receive_from_card(int card_node)
{
	struct device card = { DEVICE_NIC, "eth0", .node = card_node };

	start(WITH_IBS, POLICY_DEFAULT, NULL);
	set_mib(&service->resident, 128, 0);
	service->has_sockets = true;
	idset_add(&card.irq_nodes, 1);
	add_device(card);
	loads(300, 0, 128, .node = 0);
	scene_loads(700, .addr = KERNEL, .node = 1, .flags = SAMPLE_KERNEL);
}

TEST(a_server_goes_to_its_network_card)
{
	receive_from_card(1);
	assert_advice(CAUSE_DEVICE, "taskset -apc 2-3 100 && migratepages 100 0 1", 0);
}

TEST_TIMES(a_move_that_only_helps_a_device_stays_plain_and_says_if_it_has_no_undo, 2)
{
	struct device gpu = { DEVICE_GPU, "card0", .node = 1, .users_known = true };
	const struct advice *advice;
	const struct finding *finding;

	start(WITH_IBS, POLICY_DEFAULT, NULL);
	set_mib(&service->resident, 128, _i ? 64 : 0);
	vec_add(&gpu.users, SCENE_PID);
	add_device(gpu);
	scene_event(EVENT_RUNTIME, .pid = SCENE_PID, .runtime = { 1000000000 });
	loads(2000, 0, 128, .node = 0);
	advice = assert_advice(CAUSE_DEVICE, "taskset -apc 2-3 100 && migratepages 100 0 1", 0);
	finding = advice->advised.items->workload->finding;
	ck_assert_ptr_null(finding->commands.apply);
	ck_assert_int_eq(!finding->commands.undo, _i);
	if (_i)
		assert_said(advice, "No command would take that back");
}

TEST(a_server_that_is_beside_its_card_stays_and_the_interrupts_are_to_come)
{
	receive_from_card(0);
	assert_said(assert_advice(CAUSE_DEVICE, "--view devices", 70),
		    "Send the interrupts to node 0");
}

TEST(pages_that_a_driver_has_pinned_are_not_advised_to_move)
{
	start(WITH_IBS, POLICY_DEFAULT, NULL);
	service->pinned_bytes = 128 * MIB;
	loads(500, 0, 128, .node = 1);
	assert_advice(CAUSE_PINNED, "taskset -apc 2-3 100", 0);
}

/* The advice for a misplaced service, when the caller has something to say of some service. */
static const struct finding *advise_with(struct intmap *listed, struct advice_scope scope, bool own)
{
	uint64_t key;

	loads(500, 0, 128, .node = 1);
	key = fixture_advise()->advised.items->workload->key;
	intmap_put(listed, key + !own, listed);
	loads(500, 0, 128, .node = 1);
	scope.most_examined = 1;
	return fixture_advise_in(scope)->advised.items->workload->finding;
}

TEST_TIMES(only_a_failed_move_of_its_own_pages_shows_that_they_are_pinned, 2)
{
	AUTO_FREE struct intmap failed = { 0 };
	const struct finding *finding;

	start(WITH_IBS, POLICY_DEFAULT, NULL);
	finding = advise_with(&failed, (struct advice_scope){ .move_failed = &failed }, _i);
	ck_assert_int_eq(finding->symptom.cause, _i ? CAUSE_PINNED : CAUSE_MISPLACED);
	ck_assert_int_eq(finding->move, _i ? MOVE_THREADS : MOVE_PAGES);
}

TEST_TIMES(threads_that_have_to_stay_are_not_advised_to_move, 2)
{
	AUTO_FREE struct intmap staying = { 0 };
	const struct finding *finding;

	start(WITH_IBS, POLICY_BOUND, "1");
	finding = advise_with(&staying, (struct advice_scope){ .threads_stay = &staying }, _i);
	ck_assert_int_eq(finding->move, _i ? MOVE_PAGES : MOVE_THREADS);
}

TEST(threads_stay_if_they_could_leave_more_of_the_kernels_memory_than_they_gain)
{
	start(WITH_IBS, POLICY_BOUND, "1");
	loads(300, 0, 128, .node = 1);
	scene_loads(700, .addr = KERNEL, .node = 0, .flags = SAMPLE_KERNEL);
	assert_advice(CAUSE_POLICY, "--migrate --force", 0);
}

/* Of a process that has kept a CPU busy. */
static void assert_unadvised(enum verdict verdict, enum reason reason)
{
	const struct advice *advice;

	scene_event(EVENT_RUNTIME, .pid = SCENE_PID, .runtime = { 1000000000 });
	scene_event(EVENT_CPU, .report = scene_report(0));
	advice = fixture_advise();
	ck_assert_int_eq(advice->verdict, verdict);
	ck_assert_int_eq(advice->unadvised.items->reason, reason);
}

TEST(healthy_takes_evidence)
{
	start(WITH_IBS, POLICY_DEFAULT, NULL);
	loads(10, 0, 128, .node = 0, .period = 1000000);
	assert_unadvised(VERDICT_UNKNOWN, REASON_TOO_FEW_SAMPLES);
	start(WITH_IBS, POLICY_DEFAULT, NULL);
	loads(300, 0, 128, .node = 0, .period = 30000);
	assert_unadvised(VERDICT_HEALTHY, REASON_LOCAL);
	start(WITH_IBS, POLICY_DEFAULT, NULL);
	loads(5, 0, 128, .node = 1);
	loads(1000, 0, 1, .node = 1, .level = LEVEL_L1);
	assert_unadvised(VERDICT_HEALTHY, REASON_CACHED);
}

TEST(samples_that_could_not_be_placed_are_no_good_news)
{
	start(WITH_IBS, POLICY_DEFAULT, NULL);
	loads(300, 0, 128, .node = 0, .period = 30000);
	loads(300, 0, 128, .node = NO_NODE, .level = LEVEL_BEYOND, .period = 30000);
	assert_unadvised(VERDICT_UNKNOWN, REASON_UNPLACED);
}

TEST(ticks_prove_a_cached_loop_only_if_there_are_enough_of_them)
{
	start(WITH_TIMER, POLICY_DEFAULT, NULL);
	scene_loads(80, .addr = HEAP, .node = 1, .period = 1000000);
	assert_unadvised(VERDICT_UNKNOWN, REASON_TOO_FEW_SAMPLES);
	scene_loads(900, .addr = HEAP, .node = 1, .period = 1000000);
	assert_unadvised(VERDICT_HEALTHY, REASON_CACHED);
}

TEST(a_few_samples_with_no_run_time_are_no_good_news)
{
	scene_start_from(
		(struct origin){ .abilities = WITH_IBS, .recorded = true, .foreign = true });
	loads(5, 0, 128, .node = 1);
	scene_event(EVENT_CPU, .report = scene_report(0));
	ck_assert_int_eq(fixture_advise()->unadvised.items->reason, REASON_TOO_FEW_SAMPLES);
}

TEST(the_node_that_stalls_is_blamed_and_not_the_one_whose_data_is_cached)
{
	const struct advice *advice;

	start(WITH_TIMER, POLICY_DEFAULT, NULL);
	/* Node 0's threads hit the cache with 64 KiB of node 1, and node 1's stall on node 0. */
	for (uint64_t i = 0; i < 1400; i++)
		scene_loads(1, .addr = HEAP + i % 16 * 4096, .node = 1, .period = 500000);
	loads(600, 1024, 2048, .tid = 101, .cpu = 2, .node = 0, .period = 500000);
	set_mib(&service->resident, 256, 1);
	advice = assert_advice(CAUSE_MISPLACED, "", 0);
	ck_assert_int_eq(advice->advised.items->workload->finding->home, 1);
	ck_assert_int_eq(advice->advised.items->workload->finding->far, 0);
	assert_said(advice, "leave out what hits the cache");
}

TEST(many_light_processes_that_are_remote_together_are_not_healthy)
{
	start(WITH_IBS, POLICY_DEFAULT, NULL);
	loads(300, 0, 128, .node = 0, .period = 30000);
	for (int pid = 200; pid < 230; pid++) {
		loads(10, 0, 128, .pid = pid, .node = 1, .period = 30000);
		scene_event(EVENT_RUNTIME, .pid = pid, .runtime = { 50000000 });
	}
	assert_unadvised(VERDICT_UNKNOWN, REASON_LOCAL);
}

TEST(a_span_is_found_from_far_fewer_samples_than_pages)
{
	start(WITH_TIMER, POLICY_DEFAULT, NULL);
	loads(200, 1000, 1000, .node = 1);
	ck_assert_double_eq_tol((double)span_of_process(scene_close(), 0, false) / MIB, 1000, 50);
}

TEST(outlying_samples_do_not_take_a_loop_out_of_the_cache)
{
	start(WITH_TIMER, POLICY_DEFAULT, NULL);
	loads(500, 0, 4, .node = 1);
	loads(5, 0, 4096, .node = 1);
	ck_assert_uint_eq(fixture_advise()->advised.count, 0);
	loads(500, 0, 128, .node = 1, .flags = SAMPLE_INEXACT, .period = 1000000);
	assert_advice(CAUSE_MISPLACED, "migratepages 100 1 0", 0);
}

TEST(actions_on_several_processes_are_spelt_in_order_and_a_folder_stays_text)
{
	const int pids[] = { 7, 9 };
	const struct action migrate = { ACTION_MIGRATE, pids, 2, .mode = MIGRATE_FORCE,
					.seconds = 30 };
	struct action pin = { ACTION_PIN_PROCESSES, pids, 2, .next = &migrate };
	struct action widen = { ACTION_SET_CPUSET_NODES, .folder = "/a'$(b)" };
	AUTO_FREE char *command = NULL;
	struct arena text = { 0 };

	idset_parse_list(&pin.cpus, "2-3");
	idset_parse_list(&widen.nodes, "0,2");
	widen.next = action_keep(&text, pin);
	command = shell_command(action_keep(&text, widen), "/my bin/numatop");
	assert_has(command, "echo 0,2 >'/a'\\''$(b)/cpuset.mems' && "
			    "for p in 7 9; do test ! -d /proc/$p || taskset -apc 2-3 $p; done && ");
	assert_has(command, "'/my bin/numatop' --migrate --force -p 7,9 -t 30 >/dev/null");
	arena_free(&text);
}
