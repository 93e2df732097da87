/* From samples and a constructed /proc to a cause, a command and a prediction. */
#include "common/advice/plan.h"
#include "common/advice/shell.h"
#include "common/advice/span.h"
#include "common/migrate/orders.h"
#include "common/util/pagesize.h"
#include "test/mgen/random.h"
#include "test/unit/scene.h"
#include "test/unit/tree.h"

#include <sys/stat.h>

#define MIB (UINT64_C(1) << 20)
#define HEAP UINT64_C(0x7f0000000000)
#define KERNEL UINT64_C(0xffff888000000000)

static struct arena text;
static const char *root;
static const struct device *device;

/* Loads at random places in a range of the heap, given in MiB. */
static void spray(int count, uint64_t from, uint64_t size, struct scene_sample sample)
{
	static uint64_t random;

	while (count--) {
		random = random_next(random);
		sample.op = OP_LOAD;
		sample.latency = 200;
		sample.addr = HEAP + from * MIB + (random >> 20) % (size * MIB);
		scene_feed(1, sample);
	}
}

#define loads(count, from, size, ...) spray(count, from, size, (struct scene_sample){ __VA_ARGS__ })

/* A process pinned to node 0, with 128 MiB on node 1. Each node has 512 MiB free. */
static void start(unsigned int abilities, const char *policy)
{
	AUTO_FREE char *maps = xasprintf("400000 %s file=/bin/x\\040N0\\0759\n7f0000000000 %s "
					 "anon=32768 N1=32768 kernelpagesize_kB=4\n",
					 policy, policy);

	device = NULL;
	scene_start(abilities);
	scene_map(HEAP, HEAP + 4096 * MIB, "");
	root = tree_new();
	tree_add_node(0, "0-1", 1 << 20);
	tree_add_node(1, "2-3", 1 << 20);
	tree_put("0-3", TREE_CPU "/online");
	tree_put("Name:\tMems_allowed_list: 7\nVmRSS:\t131072 "
		 "kB\nCpus_allowed_list:\t0-1\nMems_allowed_list:\t0-1\n",
		 "proc/100/status");
	tree_put(maps, "proc/100/numa_maps");
}

static struct diagnosis conclusion(void)
{
	struct constraints *constraints =
		constraints_read_service(root, &(int){ SCENE_PID }, 1, UINT64_MAX);
	const struct snapshot *snapshot = scene_close();
	struct workloads workloads;
	struct diagnosis diagnosis;

	ck_assert(constraints);
	workloads_find(&workloads, snapshot);
	workloads.list.items->constraints = constraints;
	workloads.list.items->device = device;
	workloads.list.items->least_gain = 0.1;
	plan_make(snapshot, &workloads.list.items, 1, &text);
	diagnosis = workloads.list.items->diagnosis;
	workloads_free(&workloads);
	constraints_free(constraints);
	return diagnosis;
}

static void assert_advice(const char *cause, const char *command, double predicted)
{
	const struct diagnosis diagnosis = conclusion();
	AUTO_FREE char *spelt = shell_command(diagnosis.actions);

	ck_assert_pstr_eq(diagnosis.cause, cause);
	assert_has(spelt, command);
	ck_assert_double_eq_tol(diagnosis.predicted_pct, predicted, 1);
}

TEST(the_kernels_part_stays_in_the_prediction)
{
	start(WITH_IBS, "default");
	loads(700, 0, 128, .node = 1);
	scene_loads(200, .addr = KERNEL, .node = 1, .flags = SAMPLE_KERNEL);
	/* The kernel copying to the process's own pages. */
	loads(100, 0, 128, .node = 1, .flags = SAMPLE_KERNEL);
	assert_advice("misplaced", "migratepages 100 1 0", 20);
}

static const char *const bindings[] = { "bind:1", "prefer:1", "bind=static:1", "prefer (many):1",
					"interleave:1" };

TEST_EACH(a_policy_is_read_in_every_spelling, bindings)
{
	start(WITH_IBS, bindings[_i]);
	loads(500, 0, 128, .node = 1);
	assert_advice("policy", "taskset -apc 2-3 100", 0);
}

static const char *const interleaves[] = { "interleave:0-1", "weighted interleave:0-1",
					   "interleave=relative:0-1" };

TEST_EACH(an_interleave_is_left_alone, interleaves)
{
	start(WITH_IBS, interleaves[_i]);
	loads(500, 0, 128, .node = 0);
	loads(500, 0, 128, .node = 1);
	ck_assert_ptr_null(conclusion().cause);
}

TEST(a_binding_to_its_own_node_is_no_cause)
{
	start(WITH_IBS, "bind:0-1");
	loads(500, 0, 128, .node = 1);
	assert_advice("misplaced", "migratepages 100 1 0", 0);
}

TEST(threads_are_sent_only_to_cpus_that_the_cpuset_above_them_has)
{
	start(WITH_IBS, "bind:1");
	tree_put("0::/shop/till\n", "proc/100/cgroup");
	tree_put("0-2", "sys/fs/cgroup/shop/cpuset.cpus.effective");
	loads(500, 0, 128, .node = 1);
	assert_advice("policy", "taskset -apc 2 100", 0);
}

TEST(a_first_generation_cpuset_counts_too)
{
	start(WITH_IBS, "bind:1");
	tree_put("3:cpuset:/jail\n0::/\n", "proc/100/cgroup");
	tree_put("0-1", "sys/fs/cgroup/cpuset/jail/cpuset.effective_cpus");
	loads(500, 0, 128, .node = 1);
	assert_advice("policy", "--migrate --force -p 100", 0);
}

TEST(nothing_is_advised_that_is_forbidden_or_does_not_fit)
{
	start(WITH_IBS, "default");
	tree_add_node(0, "0-1", 200 << 10);
	tree_put("2-3", TREE_CPU "/isolated");
	loads(500, 0, 4096, .node = 1);
	assert_advice("node-full", "--view nodes", 100);
}

TEST(threads_are_not_sent_to_fewer_cpus_than_they_keep_busy)
{
	start(WITH_IBS, "bind:1");
	tree_put("3", TREE_CPU "/isolated");
	scene_event(EVENT_RUNTIME, .pid = SCENE_PID, .runtime = { 2000000000 });
	scene_event(EVENT_RUNTIME, .pid = SCENE_PID, .tid = 101, .runtime = { 1000000000 });
	scene_event(EVENT_RUNTIME, .pid = SCENE_PID, .tid = 102, .runtime = { 1000000000 });
	loads(250, 0, 128, .tid = 101, .node = 1);
	loads(250, 0, 128, .tid = 102, .node = 1);
	assert_advice("policy", "--migrate --force", 0);
}

TEST(pages_that_other_processes_map_stay_and_the_threads_move)
{
	start(WITH_IBS, "default");
	tree_put("400000 default\n7f0000000000 default file=/SYSV0 mapmax=9 N1=32768 "
		 "kernelpagesize_kB=4\n",
		 "proc/100/numa_maps");
	loads(500, 0, 128, .node = 1);
	assert_advice("misplaced", "taskset -apc 2-3 100", 0);
}

TEST(each_wandering_thread_is_pinned_beside_its_own_pages)
{
	start(WITH_IBS, "default");
	for (int cpu = 0; cpu < 4; cpu++) {
		loads(100, 0, 64, .tid = 101, .cpu = cpu, .node = 0);
		loads(100, 64, 64, .tid = 102, .cpu = cpu, .node = 1);
	}
	assert_advice("wandering", "taskset -pc 0-1 101; taskset -pc 2-3 102", 0);
}

TEST(the_same_samples_are_first_touch_apart_and_shared_together)
{
	start(WITH_IBS, "default");
	loads(300, 0, 50, .tid = 101, .cpu = 0, .node = 1);
	loads(300, 50, 78, .tid = 102, .cpu = 2, .node = 1);
	assert_advice("first-touch", "--migrate -p 100", 0);
	loads(300, 0, 128, .tid = 101, .cpu = 0, .node = 1);
	loads(300, 0, 128, .tid = 102, .cpu = 2, .node = 1);
	assert_advice("shared", "--migrate --interleave -p 100", 50);
}

TEST(a_bound_area_that_is_in_place_is_no_reason_to_force)
{
	start(WITH_IBS, "bind:0-1");
	loads(300, 0, 64, .tid = 101, .cpu = 0, .node = 1);
	loads(300, 64, 64, .tid = 102, .cpu = 2, .node = 1);
	assert_advice("first-touch", "--migrate -p 100", 0);
}

TEST(what_a_fork_left_shared_is_not_taken_from_the_others)
{
	start(WITH_IBS, "default");
	tree_put("400000 default\n7f0000000000 default anon=9000 mapmax=9 N1=9000\n",
		 "proc/100/numa_maps");
	loads(500, 0, 32, .node = 1);
	assert_advice("misplaced", "taskset -apc 2-3 100", 0);
	scene_fork(101, SCENE_PID);
	loads(500, 0, 32, .node = 1);
	loads(500, 0, 32, .pid = 101, .cpu = 2, .node = 1);
	assert_advice("shared", "--view areas", 100);
}

TEST(so_many_samples_that_addresses_lose_detail_predict_the_same)
{
	start(WITH_IBS, "default");
	for (int thread = 0; thread < 64; thread++)
		loads(3000, 64 * (uint64_t)thread, 64, .tid = 200 + thread, .cpu = thread / 16,
		      .node = 1);
	assert_advice("first-touch", "--migrate -p 100", 0);
}

TEST(threads_with_a_few_samples_each_are_not_pinned_by_chance)
{
	start(WITH_IBS, "default");
	tree_add_node(0, "0-1", 1 << 16);
	tree_add_node(1, "2-3", 1 << 16);
	for (uint64_t i = 0, random = 1; i < 360; i++, random = random_next(random))
		loads(1, 0, 128, .tid = 200 + (int)i / 6, .cpu = (int)random_below(random, 4),
		      .node = (int)(random >> 63));
	ck_assert_ptr_null(conclusion().cause);
}

TEST(no_thread_is_sent_to_an_isolated_cpu_or_out_of_its_own_cpuset)
{
	start(WITH_IBS, "bind:1");
	tree_put("Name:\tx\nCpus_allowed_list:\t0-3\n", "proc/100/status");
	tree_put("3", TREE_CPU "/isolated");
	loads(500, 0, 128, .node = 1);
	assert_advice("policy", "taskset -apc 2 100", 0);
	tree_put("", "proc/100/task/101/stat");
	tree_put("Name:\tx\nCpus_allowed_list:\t0\n", "proc/101/status");
	tree_put("0::/vcpu0\n", "proc/101/cgroup");
	tree_put("0", "sys/fs/cgroup/vcpu0/cpuset.cpus.effective");
	loads(500, 0, 128, .node = 1);
	assert_advice("policy", "--migrate --force", 0);
}

TEST(only_what_is_resident_needs_room)
{
	start(WITH_IBS, "default");
	tree_put("400000 default\n7f0000000000 default N1=153600\n", "proc/100/numa_maps");
	loads(300, 0, 300, .tid = 101, .cpu = 0, .node = 1);
	loads(300, 3796, 300, .tid = 102, .cpu = 2, .node = 1);
	assert_advice("first-touch", "--migrate -p 100", 0);
}

TEST(a_few_samples_get_no_row_and_an_idle_process_comes_last)
{
	start(WITH_IBS, "default");
	loads(30, 0, 128, .pid = 1, .node = 1);
	loads(100, 0, 128, .pid = 2, .node = 1);
	loads(400, 0, 128, .pid = 3, .node = 1);
	loads(400, 128, 128, .pid = 3, .node = 0);
	scene_close();
	scene_show(view_advice);
	ck_assert_uint_eq(scene_rows(), 2);
	assert_figure(0, COL_PID, 3);
	assert_figure(1, COL_PID, 2);
	assert_unmeasured(0, COL_COMMAND);
}

TEST(a_service_goes_to_its_device_and_is_never_sent_away_from_it)
{
	start(WITH_IBS, "default");
	device = &(const struct device){ DEVICE_GPU, "card0", .node = 1 };
	tree_put("400000 default\n7f0000000000 default N0=32768\n", "proc/100/numa_maps");
	loads(500, 0, 128, .node = 0);
	assert_advice("device", "taskset -apc 2-3 100 && migratepages 100 0 1", 0);
	start(WITH_IBS, "bind:1");
	device = &(const struct device){ DEVICE_GPU, "card0", .node = 0 };
	loads(500, 0, 128, .node = 1);
	assert_advice("policy", "--migrate --force", 0);
}

/* A server on node 0, most of whose accesses are the kernel's, to packets on node 1. */
static void receive_from_card(int card_node)
{
	struct inventory *inventory = inventory_new();
	struct device card = { DEVICE_NIC, "eth0", .node = card_node };
	AUTO_FREE char *socket_path = NULL;

	start(WITH_IBS, "default");
	tree_put("400000 default\n7f0000000000 default N0=32768\n", "proc/100/numa_maps");
	for (int fd = 0; fd < 3; fd++)
		tree_put("", "proc/100/fd/%d", fd);
	socket_path = xasprintf("%s/proc/100/fd/3", root);
	ck_assert_int_eq(mknod(socket_path, S_IFSOCK | 0600, 0), 0);
	idset_add(&card.irq_nodes, 1);
	inventory->parts = INVENTORY_DEVICES;
	vec_add(&inventory->devices, card);
	scene_event(EVENT_INVENTORY, .inventory = inventory);
	inventory_release(inventory);
	loads(300, 0, 128, .node = 0);
	scene_loads(700, .addr = KERNEL, .node = 1, .flags = SAMPLE_KERNEL);
}

TEST(a_server_goes_to_its_network_card)
{
	receive_from_card(1);
	assert_advice("device", "taskset -apc 2-3 100 && migratepages 100 0 1", 0);
}

TEST(a_server_that_is_beside_its_card_stays_and_the_interrupts_are_to_come)
{
	const char *evidence;

	receive_from_card(0);
	evidence = conclusion().evidence;
	assert_has(evidence, "Send the interrupts to node 0");
}

TEST(pages_that_a_driver_has_pinned_are_not_advised_to_move)
{
	start(WITH_IBS, "default");
	tree_put("Name:\tx\nVmPin:\t131072 kB\nCpus_allowed_list:\t0-1\n", "proc/100/status");
	loads(500, 0, 128, .node = 1);
	assert_advice("pinned", "taskset -apc 2-3 100", 0);
}

TEST(threads_stay_if_they_could_leave_more_of_the_kernels_memory_than_they_gain)
{
	start(WITH_IBS, "bind:1");
	loads(300, 0, 128, .node = 1);
	scene_loads(700, .addr = KERNEL, .node = 0, .flags = SAMPLE_KERNEL);
	assert_advice("policy", "--migrate --force", 0);
}

static void assert_silence(const char *verdict, const char *reason)
{
	const struct table *table;

	scene_event(EVENT_RUNTIME, .pid = SCENE_PID, .runtime = { 1000000000 });
	scene_event(EVENT_CPU, .report = scene_report(0));
	scene_close();
	table = scene_show(view_advice);
	ck_assert_str_eq(table->verdict, verdict);
	ck_assert_str_eq(table->silences->reason, reason);
}

TEST(healthy_takes_evidence)
{
	start(WITH_IBS, "default");
	loads(10, 0, 128, .node = 0, .period = 1000000);
	assert_silence("unknown", "too-few-samples");
	start(WITH_IBS, "default");
	loads(300, 0, 128, .node = 0, .period = 30000);
	assert_silence("healthy", "local");
	start(WITH_IBS, "default");
	loads(5, 0, 128, .node = 1);
	loads(1000, 0, 1, .node = 1, .level = LEVEL_L1);
	assert_silence("healthy", "cached");
}

TEST(many_light_processes_that_are_remote_together_are_not_healthy)
{
	start(WITH_IBS, "default");
	loads(300, 0, 128, .node = 0, .period = 30000);
	for (int pid = 200; pid < 230; pid++) {
		loads(10, 0, 128, .pid = pid, .node = 1, .period = 30000);
		scene_event(EVENT_RUNTIME, .pid = pid, .runtime = { 50000000 });
	}
	assert_silence("unknown", "local");
}

TEST(a_span_is_found_from_far_fewer_samples_than_pages)
{
	start(WITH_TIMER, "default");
	loads(200, 1000, 1000, .node = 1);
	ck_assert_double_eq_tol((double)span_of_process(scene_close(), 0, false) / MIB, 1000, 50);
}

TEST(stray_samples_do_not_take_a_loop_out_of_the_cache)
{
	start(WITH_TIMER, "default");
	loads(500, 0, 4, .node = 1);
	loads(5, 0, 4096, .node = 1);
	scene_close();
	scene_show(view_advice);
	ck_assert_uint_eq(scene_rows(), 0);
	loads(500, 0, 128, .node = 1, .flags = SAMPLE_INEXACT);
	scene_close();
	scene_show(view_advice);
	assert_shown(0, COL_CAUSE, "misplaced");
}

static void plan(struct orders *orders)
{
	const struct snapshot *snapshot = scene_close();
	struct page_usage usage = { huge_page_bytes() };
	struct parts parts = { 0 };

	page_usage_add(&usage, snapshot);
	partition(&parts, &usage, snapshot);
	vec_each(part, &parts.list)
		orders_add_part(orders, part, &snapshot->topology, false);
	orders_sort(orders);
	vec_free(&parts.list);
	page_usage_free(&usage);
}

TEST(a_sparsely_sampled_hot_tenth_is_ordered_first_and_the_whole_mapping_at_last)
{
	struct orders orders = { 0 };
	uint64_t widest = 0;

	start(WITH_IBS, "default");
	loads(180, 2048, 410, .node = 1);
	loads(20, 0, 4096, .node = 1);
	plan(&orders);
	for (size_t i = 0; i < 20; i++) {
		ck_assert_uint_ge(orders.list.items[i].start, HEAP + 2048 * MIB);
		ck_assert_uint_le(orders.list.items[i].end, HEAP + 2560 * MIB);
	}
	vec_each(order, &orders.list)
		widest = MAX(widest, order->end - order->start);
	ck_assert_uint_eq(widest, 4096 * MIB);
	orders_free(&orders);
}

TEST(the_cold_pages_of_a_slow_tier_are_not_ordered_to_move)
{
	struct orders orders = { 0 };

	scene_start_on(WITH_IBS, (struct scene_node[]){ { 0, "0-1" }, { 1, "" }, { 0 } });
	scene_map(HEAP, HEAP + 4096 * MIB, "");
	loads(300, 1024, 256, .node = 1);
	plan(&orders);
	ck_assert_uint_gt(orders.list.count, 0);
	vec_each(order, &orders.list)
		ck_assert(order->start >= HEAP + 1024 * MIB && order->end <= HEAP + 1280 * MIB);
	orders_free(&orders);
}

TEST_TIMES(what_two_nodes_use_equally_is_never_ordered_to_move, 20)
{
	struct orders orders = { 0 };

	start(WITH_IBS, "default");
	loads(20 + 100 * _i, 0, 1 + 50 * (uint64_t)_i, .cpu = 0, .node = 1);
	loads(20 + 100 * _i, 0, 1 + 50 * (uint64_t)_i, .cpu = 2, .node = 1);
	plan(&orders);
	ck_assert_uint_eq(orders.list.count, 0);
}

TEST(a_large_process_is_not_walked_unasked)
{
	struct constraints *constraints;
	start(WITH_IBS, "default");
	ck_assert_ptr_null(constraints_read(root, SCENE_PID, 127 * MIB));
	start(WITH_IBS, "interleave:0-1");
	constraints = constraints_read(root, SCENE_PID, 127 * MIB);
	ck_assert_int_eq(constraints_binding(constraints, HEAP)->policy, POLICY_INTERLEAVED);
	constraints_free(constraints);
}

TEST(actions_on_several_processes_are_spelt_in_order_and_a_folder_stays_text)
{
	const int pids[] = { 7, 9 };
	const struct action migrate = { ACTION_MIGRATE, pids, 2, .mode = MIGRATE_FORCE,
					.seconds = 30 };
	struct action pin = { ACTION_PIN_PROCESSES, pids, 2, .next = &migrate };
	struct action widen = { ACTION_SET_CPUSET_NODES, .folder = "/a'$(b)" };
	AUTO_FREE char *command = NULL;

	idset_parse_list(&pin.cpus, "2-3");
	idset_parse_list(&widen.nodes, "0,2");
	widen.next = action_keep(&text, pin);
	command = shell_command(action_keep(&text, widen));
	assert_has(command, "echo 0,2 >'/a'\\''$(b)/cpuset.mems' && "
			    "for p in 7 9; do test ! -d /proc/$p || taskset -apc 2-3 $p; done && ");
	assert_has(command, " --migrate --force -p 7,9 -t 30 >/dev/null");
}
