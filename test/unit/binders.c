/* From a constructed /proc and /etc to where a binding comes from, and to what would change it. */
#include "common/sys/constraints.h"
#include "common/sys/wrappers.h"
#include "test/unit/tree.h"
#include "test/unit/unit.h"

#define PID 100
#define LIB "usr/lib/systemd/system/"
#define ETC "etc/systemd/system/"
#define CGROUP "sys/fs/cgroup/"

static const char *root;
static struct constraints *service;

static void put_process(int pid, int parent, const char *name, const char *cpus, const char *policy)
{
	AUTO_FREE char *stat =
		xasprintf("%d (%s) R %d 0 0 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 5", pid, name, parent);
	AUTO_FREE char *status =
		xasprintf("VmRSS:\t4 kB\nCpus_allowed_list:\t%s\nMems_allowed_list:\t0-1\n", cpus);
	AUTO_FREE char *maps = xasprintf(
		"400000 %s file=/bin/x\n7f0000000000 %s anon=1 N1=1 kernelpagesize_kB=4\n", policy,
		policy);

	tree_put(stat, "proc/%d/task/%d/stat", pid, pid);
	tree_put(status, "proc/%d/status", pid);
	tree_put(maps, "proc/%d/numa_maps", pid);
	tree_put(maps, "proc/%d/task/%d/numa_maps", pid, pid);
}

/* systemd has started PID, in the unit db-main@7.service. */
static void start(const char *cpus, const char *policy)
{
	root = tree_new();
	tree_add_node(0, "0-1", 1 << 20);
	tree_add_node(1, "2-3", 1 << 20);
	tree_put("0-3", TREE_CPU "/online");
	tree_put("0-1", CGROUP "cpuset.mems.effective");
	tree_put("", "run/systemd/system/other.service");
	tree_put("0::/shop.slice/db-main@7.service\n", "proc/100/cgroup");
	tree_put("[Service]\nExecStart=/bin/db\n", LIB "db-main@.service");
	put_process(1, 0, "systemd", "0-3", "default");
	put_process(PID, 1, "db", cpus, policy);
}

static void assert_bound_by(const char *wanted)
{
	AUTO_FREE char *text = NULL;

	constraints_free(service);
	service = constraints_read_service(root, &(int){ PID }, 1, UINT64_MAX);
	text = binders_describe(&service->binders);
	ck_assert_pstr_eq(text, wanted);
}

TEST(nothing_binds_an_ordinary_service)
{
	start("0-3", "default");
	tree_put("0-1", CGROUP "shop.slice/cpuset.mems");
	tree_put("", CGROUP "shop.slice/cpuset.cpus");
	assert_bound_by(NULL);
	ck_assert_uint_eq(service->cpuset.limits.count, 0);
	ck_assert_str_eq(service->binders.drop_in, "zz-numatop");
}

static const char *const drop_ins[] = { ETC "db-main@7.service.d/override.conf",
					LIB "db-main@.service.d/override.conf",
					"run/systemd/system/db-.service.d/override.conf",
					ETC "service.d/override.conf" };

TEST_EACH(a_drop_in_of_any_kind_is_named, drop_ins)
{
	AUTO_FREE char *wanted = xasprintf(
		"NUMAMask= in /%s; CPUAffinity= in /" LIB "db-main@.service", drop_ins[_i]);

	start("0-1", "bind:1");
	tree_put("[Service]\nCPUAffinity = 0 \\\n# a comment\n 1\nNUMAMask=0\n",
		 LIB "db-main@.service");
	tree_put("[Service]\nNUMAMask=\nNUMAMask=1\n#CPUAffinity=3\n", "%s", drop_ins[_i]);
	tree_put("[Service]\nNUMAMask=0\n", ETC "db-main@7.service.d/10-early.conf");
	tree_put("[Service]\nNUMAMask=0\n", ETC "db-main@7.service.d/zzz.conf.bak");
	assert_bound_by(wanted);
}

TEST(a_setting_that_does_not_explain_the_binding_is_not_blamed)
{
	start("2", "bind:1");
	tree_put("[Service]\nCPUAffinity=0-1\nNUMAMask=0\n", LIB "db-main@.service");
	assert_bound_by("set_mempolicy(); sched_setaffinity()");
	ck_assert_int_eq(service->binders.of[BOUND_POLICY].kind, BINDER_PROGRAM);
	put_process(1, 0, "systemd", "2", "default");
	assert_bound_by("set_mempolicy(); sched_setaffinity() in process 1");
}

TEST(our_drop_in_sorts_last_and_keeps_its_name)
{
	start("0-3", "default");
	tree_put("", LIB "service.d/zzz.conf");
	assert_bound_by(NULL);
	ck_assert_str_eq(service->binders.drop_in, "zzz_numatop");
	tree_put("", ETC "db-main@7.service.d/zzz_numatop.conf");
	assert_bound_by(NULL);
	ck_assert_str_eq(service->binders.drop_in, "zzz_numatop");
}

TEST(a_wrapper_overrides_the_units_settings_from_its_command_or_its_script)
{
	start("0-1", "bind:1");
	tree_put("[Service]\nNUMAMask=1\nExecStart=-/usr/bin/numactl -m 1 /bin/start --key=x\n",
		 LIB "db-main@.service");
	tree_put("#!/bin/sh\n# numactl -N 1\nexec taskset -c 0-1 db\n", "bin/start");
	tree_put("[Service]\nExecStart=\nExecStart=/bin/sh /bin/start\n",
		 ETC "db-main@7.service.d/a.conf");
	assert_bound_by("NUMAMask= in /" LIB "db-main@.service; taskset -c 0-1 in /bin/start");
	tree_put("", ETC "db-main@7.service.d/a.conf");
	assert_bound_by("numactl -m 1 in /" LIB "db-main@.service; sched_setaffinity()");
}

TEST(a_wrapper_is_named_although_its_pinning_has_been_lifted)
{
	start("0-3", "default");
	tree_put("[Service]\nExecStart=/usr/bin/numactl -N0 /bin/db\n", LIB "db-main@.service");
	assert_bound_by("numactl -N0 in /" LIB "db-main@.service");
}

TEST(the_wrappers_of_a_scripts_jobs_are_named_for_its_shell)
{
	start("0-3", "default");
	tree_put("[Service]\nExecStart=/bin/sh /jobs\n", LIB "db-main@.service");
	tree_put("while :; do numactl -N0 -m1 xz; done\n", "jobs");
	assert_bound_by("numactl -m1 in /jobs; numactl -N0 in /jobs");
}

TEST(outside_a_unit_the_ancestors_and_the_environment_tell)
{
	start("0-1", "bind:1");
	tree_put("0::/user.slice/session-1.scope\n", "proc/100/cgroup");
	put_process(PID, 90, "db", "0-1", "bind:1");
	put_process(90, 80, "loop", "0-1", "bind:1");
	put_process(80, 70, "sudo", "0-3", "default");
	put_process(70, 1, "sh", "0-3", "default");
	tree_put_bytes("proc/70/cmdline", "sh\0-c\0taskset 3 other; sudo", 28);
	assert_bound_by("set_mempolicy(); sched_setaffinity()");
	tree_put_bytes("proc/100/environ", "A=b\0_=/usr/bin/taskset", 23);
	tree_put_bytes("proc/80/cmdline", "sudo\0numactl\0--membind=1\0loop", 30);
	assert_bound_by("numactl --membind=1 in the command of sudo (80); taskset");
	put_process(80, 70, "slurmstepd", "0-3", "default");
	tree_put("", "proc/80/cmdline");
	assert_bound_by("srun --mem-bind; srun --cpu-bind");
}

TEST(each_cgroup_that_limits_the_nodes_is_listed_with_its_manager)
{
	const struct cpuset_limit *limits;

	start("0-3", "default");
	tree_put("0-2", CGROUP "cpuset.mems.effective");
	tree_put("0::/shop.slice/db-main@7.service/workers\n", "proc/100/cgroup");
	tree_put("1-2", CGROUP "shop.slice/db-main@7.service/workers/cpuset.mems");
	tree_put("0-1", CGROUP "shop.slice/db-main@7.service/cpuset.mems");
	tree_put("1", CGROUP "shop.slice/cpuset.mems");
	tree_put("[Slice]\nAllowedMemoryNodes=1\n",
		 "etc/systemd/system.control/shop.slice.d/50-AllowedMemoryNodes.conf");
	assert_bound_by("AllowedMemoryNodes= in "
			"/etc/systemd/system.control/shop.slice.d/50-AllowedMemoryNodes.conf");
	limits = service->cpuset.limits.items;
	ck_assert_uint_eq(service->cpuset.limits.count, 3);
	ck_assert(limits[0].manager == CPUSET_BY_HAND && !limits[0].unit);
	ck_assert(limits[1].manager == CPUSET_OF_UNIT && !limits[1].overrides_runtime);
	ck_assert_str_eq(limits[1].unit, "db-main@7.service");
	ck_assert(limits[2].manager == CPUSET_OF_UNIT && limits[2].overrides_runtime);
}

static const struct {
	const char *line, *folder;
	enum cpuset_manager manager;
} cpusets[] = {
	{ "0::/machine.slice/libpod-1.scope", "machine.slice/libpod-1.scope", CPUSET_OF_TRANSIENT },
	{ "0::/user.slice/user@1.service/a.service", "user.slice/user@1.service/a.service",
	  CPUSET_BY_HAND },
	{ "0::/system.slice/slurmstepd.scope/job_1/step_0", "system.slice/slurmstepd.scope/job_1",
	  CPUSET_FIXED },
	{ "3:cpuset:/jail\n0::/", "cpuset/jail", CPUSET_FIXED },
};

TEST_EACH(a_cpuset_with_no_units_file_is_named_by_its_folder, cpusets)
{
	AUTO_FREE char *wanted = xasprintf("cpuset.mems in /" CGROUP "%s", cpusets[_i].folder);

	start("0-3", "default");
	tree_put("0-1", CGROUP "cpuset/cpuset.mems");
	tree_put(cpusets[_i].line, "proc/100/cgroup");
	tree_put("1", CGROUP "%s/cpuset.mems", cpusets[_i].folder);
	assert_bound_by(wanted);
	ck_assert_int_eq(service->cpuset.limits.items->manager, cpusets[_i].manager);
}

static const struct {
	const char *text, *memory, *cpus;
} commands[] = {
	{ "numactl --interleave all -C 2,3 -- db --password=x", "numactl --interleave all",
	  "numactl -C 2,3" },
	{ "sh -c 'cd /; /usr/bin/taskset 0x3 db -p secret'", NULL, "taskset 0x3" },
	{ "WRAP=\"numactl --preferred=1\"", "numactl --preferred=1" },
	{ "numactl $OPTIONS db -m secret", "numactl $OPTIONS", "numactl $OPTIONS" },
	{ "numactl -m 0 a\nnumactl -m 1 b", "numactl -m 1" },
	{ "which numactl; numactl --hardware; my-numactl -m 1" },
	{ "numactl" },
	{ "" },
};

TEST_EACH(only_a_wrappers_own_options_are_kept, commands)
{
	AUTO_FREE char *memory = wrapper_find(commands[_i].text, true),
		       *cpus = wrapper_find(commands[_i].text, false);

	ck_assert_pstr_eq(memory, commands[_i].memory);
	ck_assert_pstr_eq(cpus, commands[_i].cpus);
}
