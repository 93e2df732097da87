/* The pieces of a scan, and what the model and the views make of an inventory. */
#include "common/inventory/command_line.h"
#include "common/inventory/containers.h"
#include "common/inventory/footprint.h"
#include "common/inventory/scan.h"
#include "common/model/cgroup_path.h"
#include "common/perfdata/inventory_notes.h"
#include "common/sys/nodes.h"
#include "common/sys/numa_maps.h"
#include "common/sys/vmstat.h"
#include "common/views/views.h"
#include "test/unit/scene.h"
#include "test/unit/tree.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB (UINT64_C(1) << 20)
#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define UID "0b5c1e0a-7d3f-4c55-9a41-2f6e8d9c0a11"

static const struct {
	const char *path, *service, *pod;
} cgroups[] = {
	{ "/system.slice/nginx.service", "nginx.service" },
	{ "/system.slice/system-postgresql.slice/postgresql@15-main.service/workers",
	  "postgresql@15-main.service" },
	{ "/user.slice/user-1000.slice/user@1000.service/app.slice/build.service",
	  "build.service" },
	{ "/user.slice/user-1000.slice/session-3.scope" },
	{ "/system.slice/ssh.service" },
	{ "/init.scope" },
	{ "/system.slice/cron.service" },
	{ "/system.slice/atd.service" },
	{ "/system.slice/slurmstepd.scope/system" },
	{ "/system.slice/slurmstepd.scope/job_41/step_0/user/task_3", "job_41" },
	{ "/system.slice/n7_slurmstepd.scope/job_42/step_batch", "job_42" },
	{ "/slurm/uid_1000/job_43/step_0", "job_43" },
	{ "/" },
	{ "/system.slice/docker-" ID ".scope/system.slice/cron.service", "0123456789ab" },
	{ "/kubepods/burstable/pod" UID "/" ID, "0123456789ab", UID },
	{ "/kubepods.slice/kubepods-pod0b5c1e0a_7d3f_4c55_9a41_2f6e8d9c0a11.slice/crio-" ID
	  ".scope",
	  "0123456789ab", UID },
	{ "/lxc.payload.web/init.scope", "web" },
};

TEST_EACH(a_cgroup_tells_the_service_and_the_pod, cgroups)
{
	struct arena arena = { 0 };
	const struct cgroup_parts parts = cgroup_path_parse(cgroups[_i].path, &arena);

	ck_assert_pstr_eq(parts.service.name, cgroups[_i].service);
	ck_assert_pstr_eq(parts.pod_uid, cgroups[_i].pod);
	arena_free(&arena);
}

static const struct {
	const char *path, *text, *name;
} runtimes[] = {
	{ "var/lib/docker/containers/" ID "/config.v2.json", "{\"Name\":\"/cache\"}", "cache" },
	{ "var/lib/docker/containers/" ID "/config.v2.json", "{\"Name\":7}" },
	{ "var/lib/docker/containers/" ID "/config.v2.json", "{\"Na" },
	{ "var/log/containers/cart-0_shop_redis-" ID ".log", "", "cart-0/redis" },
	{ "run/containerd/io.containerd.runtime.v2.task/default/" ID "/config.json",
	  "{\"annotations\":{\"nerdctl/name\":\"queue\"}}", "queue" },
	{ "var/lib/containers/storage/overlay-containers/containers.json",
	  "[{\"id\":\"other\",\"names\":[\"no\"]},null,{\"id\":\"" ID "\",\"names\":[\"db\"]}]",
	  "db" },
};

TEST_EACH(a_runtime_leaves_a_name_in_its_files, runtimes)
{
	struct arena arena = { 0 };
	struct container_names names = { tree_new(), &arena };

	tree_put(runtimes[_i].text, "%s", runtimes[_i].path);
	ck_assert_pstr_eq(containers_name(&names, ID), runtimes[_i].name);
	ck_assert_ptr_null(containers_pod_name(&names, UID));
	containers_free(&names);
	arena_free(&arena);
}

TEST(a_guest_of_libvirt_is_named_by_its_command_line)
{
	char arguments[] = "/usr/bin/qemu-system-x86_64\0-name\0guest=web1,debug-threads=on\0\0";
	struct inventory_process process = { .name = "qemu-system-x86" };
	struct arena arena = { 0 };
	const struct cgroup_parts parts = cgroup_path_parse(
		"/machine.slice/machine-qemu\\x2d1\\x2dweb1.scope/libvirt/emulator", &arena);

	process.names = (struct process_names){ parts.service, .container = parts.container };
	command_line_parse(&process, arguments, sizeof(arguments) - 1, &arena);
	ck_assert_str_eq(process.names.service.name, "web1");
	ck_assert_int_eq(process.names.service.kind, SERVICE_GUEST);
	ck_assert_str_eq(process.names.command_line,
			 "/usr/bin/qemu-system-x86_64 -name guest=web1,debug-threads=on");
	arena_free(&arena);
}

TEST(numa_maps_gives_each_kind_of_memory_at_its_own_page_size)
{
	char text[] = "1000 bind:1 anon=512 N1=512 kernelpagesize_kB=4\n"
		      "400000 prefer (many):0-1 file=/a\\040huge anon=256 mapped=1024 N0=1024 "
		      "kernelpagesize_kB=4\n"
		      "7f0000 default file=/SYSV00000000\\040(deleted) dirty=256 N33=256 "
		      "kernelpagesize_kB=4\n"
		      "800000 default file=/anon_hugepage\\040(deleted) huge anon=3 N0=1 N1=2 "
		      "kernelpagesize_kB=2048\n"
		      "c00000 default file=/dev/hugepages/x huge N1=1 kernelpagesize_kB=1048576\n";
	AUTO_FREE char *policy = numa_maps_find_policy(text);
	struct footprint footprint = { 0 };
	const struct node_bytes *resident = footprint.resident;

	footprint_parse(&footprint, &(struct measured_process){ 0 }, text);
	ck_assert_str_eq(policy, "prefer (many):0-1");
	ck_assert_uint_eq(node_bytes_of(&resident[MEMORY_PRIVATE], 1), 2 * MIB);
	ck_assert_uint_eq(node_bytes_of(&resident[MEMORY_PRIVATE], 0), MIB);
	ck_assert_uint_eq(node_bytes_total(&resident[MEMORY_FILE]), 3 * MIB);
	ck_assert_uint_eq(node_bytes_of(&resident[MEMORY_SHARED], 33), MIB);
	ck_assert_uint_eq(node_bytes_of(&resident[MEMORY_HUGE], 1), 1028 * MIB);
	footprint_free(&footprint);
}

TEST(a_cgroup_stands_only_for_a_process_that_has_most_of_its_memory)
{
	const char *stat =
		"anon N0=104857600 N1=314572800\nanon_thp N0=1 N1=1\nfile_mapped N0=0 N1=0";
	struct footprint most = { 0 }, half = { 0 };

	footprint_from_cgroup(
		&most,
		&(struct task_status){ .resident_bytes = 360 * MIB, .anonymous_bytes = 360 * MIB },
		stat);
	footprint_from_cgroup(
		&half,
		&(struct task_status){ .resident_bytes = 200 * MIB, .anonymous_bytes = 200 * MIB },
		stat);
	ck_assert(most.known && most.estimated && !half.known);
	ck_assert_uint_eq(node_bytes_of(&most.resident[MEMORY_PRIVATE], 1), 270 * MIB);
	footprint_free(&most);
}

TEST(a_scan_can_read_the_rest_of_a_service_that_is_partly_in_scope)
{
	struct scan scan = { "", INVENTORY_PLACEMENT | INVENTORY_WHOLE_SERVICES };
	const struct inventory_process *own, *forked;
	const pid_t child = fork();
	struct error error;

	if (!child)
		_exit(pause());
	ck_assert_int_eq(nodes_read(&scan.topology, "", &error), 0);
	vec_add(&scan.scope.list, child);
	scan_run(&scan);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	own = inventory_find_process(scan.inventory, getpid());
	forked = inventory_find_process(scan.inventory, child);
	ck_assert(forked->in_scope && !own->in_scope && own->footprint.known);
	ck_assert_uint_eq(own->names.service.key, forked->names.service.key);
	scan_free(&scan);
}

/* It runs on node 0. The pointer lasts until the next call. */
static struct inventory_process *add_process(struct inventory *inventory, int pid,
					     const char *service, uint64_t on_0, uint64_t on_1)
{
	struct inventory_process process = { pid, .in_scope = true, .name = "load",
					     .footprint.known = true };

	scene_name(pid, "load");
	process.names = (struct process_names){
		{ SERVICE_TREE, hash_text(0, service), 100, service }, "ann", "load -x"
	};
	node_bytes_add(&process.footprint.resident[MEMORY_PRIVATE], 0, on_0);
	node_bytes_add(&process.footprint.resident[MEMORY_PRIVATE], 1, on_1);
	idset_add(&process.runs_on, 0);
	vec_add(&inventory->processes, process);
	return vec_last(&inventory->processes);
}

static void deliver(struct inventory *inventory)
{
	inventory->parts = INVENTORY_RECORDED;
	inventory->time = UINT64_MAX / 2;
	scene_event(EVENT_INVENTORY, .inventory = inventory);
	inventory_release(inventory);
}

TEST(an_idle_process_has_a_row_only_in_placement)
{
	struct inventory *inventory = inventory_new();

	scene_start(WITH_TIMER);
	add_process(inventory, 100, "a", 30 * MIB, 70 * MIB);
	add_process(inventory, 101, "b", 0, 0)->footprint.known = false;
	deliver(inventory);
	scene_close();
	scene_show(view_processes);
	ck_assert_uint_eq(scene_rows(), 0);
	assert_has(scene_show(view_placement)->notice, "memory of 1 process could not");
	assert_shown(0, COL_RESIDENT_BAR, "0001111111");
	assert_shown(0, COL_RESIDENT_BY_NODE, "0:30M,1:70M");
	assert_figure(0, COL_RESIDENT_REMOTE_PCT, 70);
	assert_figure(0, COL_CPU_PCT, 0);
	assert_unmeasured(1, COL_RSS);
	assert_unmeasured(1, COL_RESIDENT_REMOTE_PCT);
}

TEST(a_group_runs_where_its_busy_processes_do)
{
	struct inventory *inventory = inventory_new();
	struct inventory_process *idle;

	scene_start(WITH_TIMER);
	idle = add_process(inventory, 100, "db", 0, 60 * MIB);
	idset_free(&idle->runs_on);
	idset_add(&idle->runs_on, 1);
	add_process(inventory, 101, "db", 20 * MIB, 0);
	deliver(inventory);
	scene_event(EVENT_RUNTIME, .pid = 101, .runtime.ns = 500000000);
	scene_close();
	scene_show(view_group_placement, .focus.grouping = GROUP_SERVICE);
	ck_assert_uint_eq(scene_rows(), 1);
	assert_figure(0, COL_PID, 100);
	assert_shown(0, COL_RUNS_ON, "0");
	assert_figure(0, COL_RESIDENT_REMOTE_PCT, 75);
}

/* Both map the same hugetlb segment, and a third of their private pages is shared. */
TEST(a_group_sums_pss_and_counts_hugetlb_pages_once_and_a_process_has_its_resident_size)
{
	struct inventory *inventory = inventory_new();

	scene_start(WITH_TIMER);
	for (int pid = 100; pid < 102; pid++) {
		struct footprint *footprint =
			&add_process(inventory, pid, "db", 20 * MIB, 40 * MIB)->footprint;

		footprint->pss_state = PSS_EXACT;
		node_bytes_add(&footprint->pss[MEMORY_PRIVATE], 0, 10 * MIB);
		node_bytes_add(&footprint->pss[MEMORY_PRIVATE], 1, 40 * MIB);
		node_bytes_add(&footprint->resident[MEMORY_HUGE], 0, 8 * MIB);
		footprint_add_part(footprint, &(struct mapping){ 0, 8 * MIB, .name = "/huge" },
				   MEMORY_HUGE, &footprint->resident[MEMORY_HUGE]);
	}
	deliver(inventory);
	scene_close();
	scene_show(view_group_placement, .focus.grouping = GROUP_SERVICE);
	assert_shown(0, COL_PRIVATE_BY_NODE, "~0:20M,1:80M");
	assert_figure(0, COL_HUGE, 8 * MIB);
	scene_show(view_placement);
	assert_figure(0, COL_RSS, 68 * MIB);
}

TEST(a_child_is_in_its_parents_service_until_it_runs_another_program_or_changes_unit)
{
	struct inventory *inventory = inventory_new();

	scene_start(WITH_IBS);
	add_process(inventory, 100, "db", MIB, 0);
	deliver(inventory);
	for (int pid = 101; pid <= 103; pid++)
		scene_fork(pid, 100);
	scene_event(EVENT_EXEC, .pid = 102, .tid = 102, .name = "gzip");
	scene_event(EVENT_CGROUP, .pid = 103, .name = "/system.slice/backup.service");
	for (int pid = 100; pid <= 103; pid++)
		scene_loads(1, .pid = pid);
	scene_close();
	scene_show(view_groups, .focus.grouping = GROUP_SERVICE);
	assert_figure(scene_find(COL_GROUP, "db"), COL_PROCESSES, 2);
	assert_figure(scene_find(COL_GROUP, "gzip"), COL_PROCESSES, 1);
	assert_figure(scene_find(COL_GROUP, "backup.service"), COL_PROCESSES, 1);
	scene_show(view_groups, .focus.grouping = GROUP_USER);
	assert_figure(scene_find(COL_GROUP, "ann"), COL_PROCESSES, 3);
}

TEST(a_reused_pid_inherits_no_placement)
{
	struct inventory *inventory = inventory_new();

	scene_start(WITH_IBS);
	add_process(inventory, 100, "db", MIB, 0);
	deliver(inventory);
	scene_event(EVENT_EXIT, .pid = 100);
	scene_fork(100, 1);
	scene_loads(1, .pid = 100);
	scene_close();
	scene_show(view_placement);
	ck_assert_uint_eq(scene_rows(), 0);
}

TEST(a_groups_segment_and_functions_are_one_row_each_at_any_address)
{
	const struct view *const views[] = { &view_areas, &view_functions, &view_callchains };

	scene_start(WITH_IBS);
	for (int pid = 100; pid < 103; pid++) {
		const uint64_t base = (uint64_t)pid << 30;

		scene_name(pid, pid < 102 ? "db" : "other");
		scene_event(EVENT_MAP, .pid = pid,
			    .mapping = { base, base + 16 * MIB, .inode = 7,
					 .name = "/SYSV1 (deleted)" });
		scene_loads(10, .pid = pid, .addr = base + 15 * MIB, .ip = 0x400000);
	}
	scene_close();
	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		scene_show(*views[i], .focus.grouping = GROUP_COMM);
		ck_assert_uint_eq(scene_rows(), 2);
		assert_figure(scene_find(COL_GROUP, "db"), COL_SAMPLES, 20);
		assert_figure(scene_find(COL_GROUP, "db"), COL_PROCESSES, 2);
		scene_show(*views[i]);
		ck_assert_uint_eq(scene_rows(), 3);
	}
	scene_show(view_areas, .focus.grouping = GROUP_COMM);
	assert_near(scene_value(0, COL_HEAT).series[STRIP_BINS - 1], 100);
	assert_shown(0, COL_NAME, "2 processes: /SYSV1 (deleted)");
}

static void put_counts(int misses, int faults)
{
	AUTO_FREE char *node = xasprintf("numa_miss %d\npgdemote_kswapd %d\npgdemote_direct %d\n",
					 misses, misses, misses);
	AUTO_FREE char *machine =
		xasprintf("numa_hint_faults %d\nnuma_hint_faults_local 1\n", faults);

	tree_put(node, TREE_NODE "/node1/vmstat");
	tree_put(machine, "proc/vmstat");
}

TEST(a_nodes_counts_are_differences_and_its_pools_count_at_their_own_sizes)
{
	const char *root = tree_new();
	struct vmstat vmstat = { 0 };
	struct topology topology;
	struct error error;
	struct sink sink;

	tree_add_node(0, "0-1", 1 << 20);
	tree_add_node(1, "2-3", 1 << 20);
	tree_put("10", TREE_NODE "/node1/hugepages/hugepages-2048kB/nr_hugepages");
	tree_put("4", TREE_NODE "/node1/hugepages/hugepages-2048kB/free_hugepages");
	tree_put("2", TREE_NODE "/node1/hugepages/hugepages-1048576kB/nr_hugepages");
	tree_put("1", TREE_NODE "/node1/hugepages/hugepages-1048576kB/free_hugepages");
	tree_put("1", "sys/devices/virtual/memory_tiering/memory_tier22/nodelist");
	ck_assert_int_eq(nodes_read(&topology, root, &error), 0);
	scene_start(WITH_TIMER);
	sink = scene_sink();
	for (int i = 0; i < 3; i++) {
		put_counts(1000 + 5 * i, 7000 + 300 * i);
		vmstat_report(&vmstat, root, &topology, &sink);
		i ? scene_accumulate() : scene_close();
		scene_show(view_nodes);
		ck_assert_int_eq(scene_value(1, COL_NUMA_MISS).known, i > 0);
	}
	assert_figure(1, COL_NUMA_MISS, 10);
	assert_figure(1, COL_DEMOTED, 10);
	assert_figure(0, COL_HINT_FAULTS, 300);
	assert_figure(1, COL_POOLS_TOTAL, 2068 * MIB);
	assert_shown(1, COL_POOLS, "2M: 4 of 10 free, 1G: 1 of 2 free");
	assert_figure(1, COL_MEMORY_TIER, 22);
	assert_unmeasured(0, COL_POOLS_TOTAL);
	assert_unmeasured(0, COL_NUMA_MISS);
	assert_unmeasured(1, COL_MIGRATED);
	vmstat_free(&vmstat);
	topology_free(&topology);
}

TEST(damaged_notes_of_an_inventory_cost_only_their_own_figures)
{
	static const char *const notes[] = {
		"{\"note\":\"process\",\"pid\":1}",
		"{\"note\":\"inventory\",\"parts\":31}",
		"{\"note\":\"thread\"}",
		"{\"note\":\"device_users\",\"pids\":[1]}",
		("{\"note\":\"process\",\"pid\":100,\"in_scope\":1,\"known\":1,\"private\":[4096,-"
		 "1]"
		 "}"),
		"{\"note\":\"process\",\"pid\":101,\"service_kind\":99,\"name\":3,\"huge\":\"x\"}",
		"{\"note\":\"shared_parts\",\"parts\":[[1,9,5],[],7]}",
		"{\"note\":\"device\",\"kind\":99,\"node\":-7}",
		"7",
		"{\"note\":\"inventory_end\"}",
	};
	struct inventory *partial = NULL, *whole = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(notes); i++) {
		json_object *note = json_tokener_parse(notes[i]);

		whole = inventory_notes_read(&partial, note);
		json_object_put(note);
	}
	ck_assert(whole && !partial && whole->processes.count == 2);
	scene_start(WITH_IBS);
	scene_name(100, "");
	deliver(whole);
	scene_close();
	scene_show(view_group_placement, .focus.grouping = GROUP_SERVICE);
	assert_figure(0, COL_RSS, 4096);
	scene_show(view_devices);
	assert_unmeasured(0, COL_DEVICE_KIND);
	assert_unmeasured(0, COL_DEVICE_NODE);
}
