/* A whole scan of a constructed machine. */
#include "common/inventory/scan.h"

#include "common/sys/cpuset.h"
#include "common/sys/nodes.h"
#include "common/sys/page.h"
#include "test/unit/tree.h"
#include "test/unit/unit.h"

#include <unistd.h>

#define MIB (UINT64_C(1) << 20)

static struct scan scan;

/* It runs on `cpu`, and may run only there. */
static void put_thread(int pid, int tid, const char *name, int threads, int cpu, uint64_t mebibytes)
{
	AUTO_FREE char *stat = xasprintf("%d (%s) R 1 0 0 0 -1 0 0 0 0 0 70 30 0 0 20 0 %d 0 5 0 0 "
					 "0 0 0 0 0 0 0 0 0 0 0 0 0 "
					 "17 %d 0 0 0 0",
					 tid, name, threads, cpu);
	AUTO_FREE char *status =
		xasprintf("Name:\t%s\nTgid:\t%d\nUid:\t0\t0\t0\t0\nVmRSS:\t%lu kB\n"
			  "RssAnon:\t%lu kB\nCpus_allowed_list:\t%d\n"
			  "Mems_allowed_list:\t0,2\n",
			  name, pid, mebibytes << 10, mebibytes << 10, cpu);

	tree_put(stat, "proc/%d/task/%d/stat", pid, tid);
	tree_put(status, "proc/%d/status", tid);
}

static void put_process(int pid, const char *unit)
{
	AUTO_FREE char *cgroup = xasprintf("0::/system.slice/%s\n", unit);

	tree_put(cgroup, "proc/%d/cgroup", pid);
	tree_put("9 9 0 0 0 0 0\n", "proc/%d/statm", pid);
	vec_add(&scan.scope.list, pid);
}

static void start(void)
{
	struct error error;

	scan = (struct scan){ tree_new(), INVENTORY_PLACEMENT | INVENTORY_SHARING };
	tree_put("0-3\n", TREE_CPU "/online");
	tree_add_node(0, "0-1", 8 << 20);
	tree_add_node(2, "2-3", 8 << 20);
	ck_assert_int_eq(nodes_read(&scan.topology, scan.root, &error), 0);
}

/* Process 1 is on this machine too, and nothing of that one may show. */
TEST(a_scan_reads_everything_under_its_root)
{
	const struct inventory_process *process;

	start();
	put_process(1, "store.service");
	put_thread(1, 1, "store", 2, 3, 12);
	put_thread(1, 2, "flusher", 2, 2, 12);
	tree_put_bytes("proc/1/cmdline", "store\0--fast", 13);
	tree_put("400000 bind:0 file=/bin/store\n800000 bind:0 anon=3072 N0=2048 N2=1024 "
		 "kernelpagesize_kB=4\n",
		 "proc/1/numa_maps");
	tree_put("Pss_Anon: 6144 kB\n", "proc/1/smaps_rollup");
	scan_run(&scan);

	ck_assert_uint_eq(scan.inventory->processes.count, 1);
	process = inventory_find_process(scan.inventory, 1);
	ck_assert(process->in_scope);
	ck_assert_str_eq(process->name, "store");
	ck_assert_str_eq(process->names.command_line, "store --fast");
	ck_assert_str_eq(process->names.service.name, "store.service");
	ck_assert_str_eq(process->policy, "bind:0");
	ck_assert_uint_eq(process->threads.count, 2);
	ck_assert_str_eq(inventory_find_thread(process, 2)->name, "flusher");
	ck_assert(idset_count(&process->runs_on) == 1 && idset_has(&process->runs_on, 2));
	ck_assert(idset_count(&process->cpus_allowed) == 2 &&
		  idset_next(&process->cpus_allowed, 0) == 2);
	ck_assert(idset_has(&process->mems_allowed, 2));
	ck_assert(process->footprint.known && !process->footprint.estimated);
	ck_assert_uint_eq(node_bytes_of(&process->footprint.resident[MEMORY_PRIVATE], 0), 8 * MIB);
	ck_assert_uint_eq(node_bytes_of(&process->footprint.resident[MEMORY_PRIVATE], 2), 4 * MIB);
	ck_assert_uint_eq(node_bytes_of(&process->footprint.pss[MEMORY_PRIVATE], 0), 4 * MIB);
	scan_free(&scan);
}

TEST(a_large_process_under_a_root_is_placed_by_its_cgroup)
{
	const struct footprint *footprint;

	start();
	put_process(7, "large.service");
	put_thread(7, 7, "large", 1, 0, 1024);
	tree_put("anon N0=268435456 N2=805306368\n",
		 "sys/fs/cgroup/system.slice/large.service/memory.numa_stat");
	scan_run(&scan);

	footprint = &inventory_find_process(scan.inventory, 7)->footprint;
	ck_assert(footprint->known && footprint->estimated);
	ck_assert_uint_eq(node_bytes_of(&footprint->resident[MEMORY_PRIVATE], 2), 768 * MIB);
	scan_free(&scan);
}

TEST(this_kernel_is_not_asked_about_the_pages_under_another_root)
{
	start();
	ck_assert(page_ask("", getpid(), (uintptr_t)&scan, NULL).known);
	ck_assert(!page_ask(scan.root, getpid(), (uintptr_t)&scan, NULL).known);
	scan_free(&scan);
}

TEST(a_scan_that_skips_idle_processes_still_reads_a_large_one)
{
	start();
	for (int pid = 1; pid <= 3; pid++) {
		put_process(pid, pid == 1 ? "busy.service" : "idle.service");
		put_thread(pid, pid, "load", 1, 0, 12);
		tree_put("800000 default anon=3072 N2=3072 kernelpagesize_kB=4\n",
			 "proc/%d/numa_maps", pid);
	}
	tree_put("3 (large) S 1 0 0 0 -1 0 0 0 0 0 70 30 0 0 20 0 1 0 5 100000000 0",
		 "proc/3/task/3/stat");
	scan.scope.list.count = 1;
	scan.skips_idle = true;
	scan_run(&scan);

	for (int pid = 1; pid <= 3; pid++)
		ck_assert_int_eq(inventory_find_process(scan.inventory, pid)->footprint.known,
				 pid != 2);
	scan_free(&scan);
}

TEST(a_thread_that_was_pinned_in_its_sleep_counts_for_its_new_node)
{
	const struct idset *runs_on;

	start();
	put_process(1, "store.service");
	put_thread(1, 1, "store", 2, 0, 12);
	put_thread(1, 2, "loader", 2, 3, 12);
	tree_put("Name:\tloader\nCpus_allowed_list:\t0-1\n", "proc/2/status");
	scan_run(&scan);

	runs_on = &inventory_find_process(scan.inventory, 1)->runs_on;
	ck_assert(idset_count(runs_on) == 1 && idset_has(runs_on, 0));
	scan_free(&scan);
}

#define POD_SLICE(class, digit)                                                            \
	"/kubepods-" class ".slice/kubepods-" class "-pod" digit "b5c1e0a_7d3f_4c55_9a41_" \
						    "2f6e8d9c0a11.slice"
#define ID(digit) digit "123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define SCOPE(digit) "/cri-containerd-" ID(digit) ".scope"
#define OWN_CGROUP "/kubepods.slice" POD_SLICE("burstable", "1") SCOPE("1")

static const struct {
	const char *name, *seen, *cgroup, *service, *pod;
} beside_a_pod[] = {
	{ "redis", "/../../.." POD_SLICE("besteffort", "2") SCOPE("2"),
	  "/kubepods.slice" POD_SLICE("besteffort", "2") SCOPE("2"), "cart-0/redis",
	  "shop/cart-0" },
	{ "pause", "/.." SCOPE("3"), "/kubepods.slice" POD_SLICE("burstable", "1") SCOPE("3"),
	  "numatop-x/POD", "numatop/numatop-x" },
	{ "numatop", "/", OWN_CGROUP, "numatop-x/numatop", "numatop/numatop-x" },
	{ "kubelet", "/../../../../system.slice/kubelet.service", "/system.slice/kubelet.service",
	  "kubelet.service" },
	{ "init", "/../../../..", "/", "init" },
};

TEST_EACH(from_a_pod_the_cgroups_have_the_paths_and_names_of_the_host, beside_a_pod)
{
	AUTO_FREE char *own = xasprintf("%d\n", getpid());
	AUTO_FREE char *seen = xasprintf("0::%s\n", beside_a_pod[_i].seen);
	AUTO_FREE struct idset cpus = { 0 };
	const struct inventory_process *process;

	start();
	tree_put("50 40 0:27 / /sys/fs/cgroup ro - cgroup2 cgroup rw\n"
		 "51 50 0:27 /../../../.. /sys/fs/cgroup ro - cgroup2 cgroup rw\n",
		 "proc/self/mountinfo");
	tree_put(own, "sys/fs/cgroup" OWN_CGROUP "/cgroup.procs");
	tree_put("1\n", "sys/fs/cgroup/kubepods.slice" POD_SLICE("besteffort", "2")
				SCOPE("2") "/cgroup.procs");
	tree_put("3\n", "sys/fs/cgroup%s/cpuset.cpus.effective", beside_a_pod[_i].cgroup);
	tree_put("", "var/log/containers/numatop-x_numatop_numatop-" ID("1") ".log");
	tree_put("", "var/log/containers/cart-0_shop_redis-" ID("2") ".log");
	tree_put("", "var/log/pods/numatop_numatop-x_1b5c1e0a-7d3f-4c55-9a41-2f6e8d9c0a11/0.log");
	tree_put("", "var/log/pods/shop_cart-0_2b5c1e0a-7d3f-4c55-9a41-2f6e8d9c0a11/0.log");
	put_process(7, "");
	put_thread(7, 7, beside_a_pod[_i].name, 1, 3, 12);
	tree_put(seen, "proc/7/cgroup");
	scan.parts |= INVENTORY_NAMES;
	scan_run(&scan);

	process = inventory_find_process(scan.inventory, 7);
	ck_assert_str_eq(process->cgroup, beside_a_pod[_i].cgroup);
	ck_assert_str_eq(process->names.service.name, beside_a_pod[_i].service);
	ck_assert_pstr_eq(process->names.pod, beside_a_pod[_i].pod);
	cpuset_read_allowed_cpus(&cpus, scan.root, 7);
	ck_assert(idset_count(&cpus) == 1 && idset_has(&cpus, 3));
	scan_free(&scan);
}

static void put_pages(int pid, int node, int mebibytes)
{
	AUTO_FREE char *text = xasprintf("800000 default anon=%d N%d=%d kernelpagesize_kB=4\n",
					 mebibytes << 8, node, mebibytes << 8);

	tree_put(text, "proc/%d/numa_maps", pid);
}

/* A service of a busy process, 7, and a sleeper, 8, with 16 MiB each on node 0. */
static void start_service(void)
{
	start();
	scan.parts = INVENTORY_PLACEMENT | INVENTORY_WHOLE_SERVICES;
	scan.carries = scan.skips_idle = true;
	for (int pid = 7; pid <= 8; pid++) {
		put_process(pid, "db.service");
		put_thread(pid, pid, "db", 1, 0, 16);
		put_pages(pid, 0, 16);
	}
	scan.scope.list.count = 1;
	scan_run(&scan);
}

static void scan_again(int times)
{
	while (times--) {
		inventory_release(scan.previous);
		scan.previous = scan.inventory;
		scan.doubted.list.count = 0;
		scan_run(&scan);
	}
}

static uint64_t mebibytes_on(int pid, int node)
{
	const struct inventory_process *process = inventory_find_process(scan.inventory, pid);

	return node_bytes_of(&process->footprint.resident[MEMORY_PRIVATE], node) / MIB;
}

/* Its files are gone, so all that is known of it has been carried, past several lenders. */
TEST(a_sleeper_is_not_read_until_it_is_overdue)
{
	const struct inventory_process *sleeper;

	start_service();
	tree_put("", "proc/8/task/8/stat");
	scan_again(200);
	sleeper = inventory_find_process(scan.inventory, 8);
	ck_assert_str_eq(sleeper->names.service.name, "db.service");
	ck_assert_int_eq(sleeper->names.service.root, 7);
	ck_assert_str_eq(sleeper->threads.items[0].name, "db");
	ck_assert(idset_has(&sleeper->threads.items[0].affinity, 0));
	ck_assert_uint_eq(mebibytes_on(8, 0), 16);
	scan_again(800);
	ck_assert_ptr_null(inventory_find_process(scan.inventory, 8));
	scan_free(&scan);
}

TEST(a_sleeper_that_has_ended_goes_and_a_new_process_joins_its_service)
{
	start_service();
	tree_put("", "proc/8/task/8/stat");
	vec_add(&scan.gone.list, 8);
	put_process(9, "db.service");
	put_thread(9, 9, "db", 1, 0, 4);
	put_pages(9, 2, 4);
	scan_again(1);
	ck_assert_uint_eq(scan.inventory->processes.count, 2);
	ck_assert_int_eq(inventory_find_process(scan.inventory, 9)->names.service.root, 7);
	ck_assert_uint_eq(mebibytes_on(9, 2), 4);
	scan_free(&scan);
}

TEST(the_sleepers_of_a_service_that_was_pinned_elsewhere_are_read_at_once)
{
	start_service();
	scan_again(2);
	put_thread(7, 7, "db", 1, 2, 16);
	put_thread(8, 8, "db", 1, 3, 16);
	scan_again(1);
	ck_assert(idset_has(&inventory_find_process(scan.inventory, 7)->runs_on, 2));
	ck_assert(idset_has(&inventory_find_process(scan.inventory, 8)->cpus_allowed, 3));
	scan_free(&scan);
}

TEST(pages_are_looked_at_again_once_the_kernel_has_moved_some)
{
	start_service();
	put_pages(7, 2, 16);
	put_pages(8, 2, 16);
	scan_again(1);
	ck_assert_uint_eq(mebibytes_on(7, 0), 16);
	tree_put("nr_free_pages 1\npgmigrate_success 8192\n", "proc/vmstat");
	scan_again(1);
	ck_assert_uint_eq(mebibytes_on(7, 2), 16);
	/* It has a 64th of the size that is read at once. */
	scan_again(62);
	ck_assert_uint_eq(mebibytes_on(8, 2), 16);
	scan_free(&scan);
}

TEST(a_process_that_has_grown_is_measured_again)
{
	start_service();
	put_thread(7, 7, "db", 1, 0, 17);
	put_pages(7, 0, 17);
	scan_again(1);
	ck_assert_uint_eq(mebibytes_on(7, 0), 17);
	scan_free(&scan);
}
