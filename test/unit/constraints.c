/* From a constructed /proc to the policies that advice is given. */
#include "common/sys/constraints.h"

#include "test/unit/tree.h"
#include "test/unit/unit.h"

#include <sys/stat.h>

#define MIB (UINT64_C(1) << 20)
#define HEAP UINT64_C(0x7f0000000000)
#define PID 100

static const char *root;
static struct constraints *service;

/* A process pinned to node 0, with 128 MiB on node 1. Each node has 512 MiB free. */
static void start(const char *policy)
{
	AUTO_FREE char *maps = xasprintf("400000 %s file=/bin/x\\040N0\\0759\n7f0000000000 %s "
					 "anon=32768 N1=32768 kernelpagesize_kB=4\n",
					 policy, policy);

	root = tree_new();
	tree_add_node(0, "0-1", 1 << 20);
	tree_add_node(1, "2-3", 1 << 20);
	tree_put("0-3", TREE_CPU "/online");
	tree_put("Name:\tMems_allowed_list: 7\nVmRSS:\t131072 "
		 "kB\nVmPin:\t1024 kB\nCpus_allowed_list:\t0-1\nMems_allowed_list:\t0-1\n",
		 "proc/100/status");
	tree_put(maps, "proc/100/numa_maps");
}

/* Returns the binding of its heap. */
static const struct binding *read_service(void)
{
	constraints_free(service);
	service = constraints_read_service(root, &(int){ PID }, 1, UINT64_MAX);
	ck_assert(service);
	return constraints_binding(service, HEAP);
}

static void assert_ids(const struct idset *set, const char *wanted)
{
	AUTO_FREE char *list = idset_format(set);

	ck_assert_str_eq(list, wanted);
}

static void assert_cpus(const char *wanted)
{
	read_service();
	assert_ids(&service->cpuset.cpus, wanted);
}

static const struct {
	const char *spelling;
	enum policy policy;
	const char *nodes;
} policies[] = {
	{ "default", POLICY_DEFAULT, "" },
	{ "bind:1", POLICY_BOUND, "1" },
	{ "bind:0-1", POLICY_BOUND, "0-1" },
	{ "prefer:1", POLICY_BOUND, "1" },
	{ "bind=static:1", POLICY_BOUND, "1" },
	{ "prefer (many):1", POLICY_BOUND, "1" },
	{ "interleave:1", POLICY_BOUND, "1" },
	{ "interleave:0-1", POLICY_INTERLEAVED, "0-1" },
	{ "weighted interleave:0-1", POLICY_INTERLEAVED, "0-1" },
	{ "interleave=relative:0-1", POLICY_INTERLEAVED, "0-1" },
};

TEST_EACH(a_policy_is_read_in_every_spelling, policies)
{
	start(policies[_i].spelling);
	ck_assert_int_eq(read_service()->policy, policies[_i].policy);
	assert_ids(&read_service()->nodes, policies[_i].nodes);
}

TEST(sizes_and_masks_are_read_whatever_the_names_say)
{
	start("default");
	ck_assert(!read_service()->shared);
	assert_ids(&service->mems, "0-1");
	assert_ids(&service->cpuset.affinity, "0-1");
	ck_assert_uint_eq(node_bytes_of(&service->resident, 0), 0);
	ck_assert_uint_eq(node_bytes_of(&service->resident, 1), 128 * MIB);
	ck_assert_uint_eq(node_bytes_of(&service->room, 0), 480 * MIB);
	ck_assert_uint_eq(service->pinned_bytes, MIB);
}

TEST(the_cpuset_above_a_cgroup_limits_its_cpus_in_either_hierarchy)
{
	start("default");
	assert_cpus("0-3");
	tree_put("0::/shop/till\n", "proc/100/cgroup");
	tree_put("0-2", "sys/fs/cgroup/shop/cpuset.cpus.effective");
	assert_cpus("0-2");
	tree_put("3:cpuset:/jail\n0::/\n", "proc/100/cgroup");
	tree_put("0-1", "sys/fs/cgroup/cpuset/jail/cpuset.effective_cpus");
	assert_cpus("0-1");
}

TEST(so_do_isolated_cpus_and_the_cpuset_of_a_thread)
{
	start("default");
	tree_put("Name:\tx\nCpus_allowed_list:\t0-3\n", "proc/100/status");
	tree_put("3", TREE_CPU "/isolated");
	assert_cpus("0-2");
	tree_put("", "proc/100/task/101/stat");
	tree_put("Name:\tx\nCpus_allowed_list:\t0\n", "proc/101/status");
	tree_put("0::/vcpu0\n", "proc/101/cgroup");
	tree_put("0", "sys/fs/cgroup/vcpu0/cpuset.cpus.effective");
	assert_cpus("0");
}

static const char *const shared_lines[] = {
	"400000 default\n7f0000000000 default file=/SYSV0 mapmax=9 N1=32768 kernelpagesize_kB=4\n",
	"400000 default\n7f0000000000 default anon=9000 mapmax=9 N1=9000\n",
};

TEST_EACH(what_other_processes_map_is_shared, shared_lines)
{
	start("default");
	tree_put(shared_lines[_i], "proc/100/numa_maps");
	ck_assert(read_service()->shared);
}

TEST(the_standard_streams_do_not_count_as_sockets)
{
	start("default");
	tree_put("", "proc/100/fd/0");
	for (int fd = 1; fd <= 3; fd++) {
		AUTO_FREE char *path = xasprintf("%s/proc/100/fd/%d", root, fd);

		ck_assert_int_eq(mknod(path, S_IFSOCK | 0600, 0), 0);
		read_service();
		ck_assert_int_eq(service->has_sockets, fd == 3);
	}
}

TEST(a_large_process_is_not_walked_unasked)
{
	struct constraints *constraints;
	start("default");
	ck_assert_ptr_null(constraints_read(root, PID, 127 * MIB));
	start("interleave:0-1");
	constraints = constraints_read(root, PID, 127 * MIB);
	ck_assert_int_eq(constraints_binding(constraints, HEAP)->policy, POLICY_INTERLEAVED);
	constraints_free(constraints);
}
