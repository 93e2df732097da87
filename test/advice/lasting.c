/* What keeps a service well placed, for each thing that can start or bind it. */
#include "common/advice/shell.h"
#include "common/advice/wording.h"
#include "common/util/clock.h"
#include "test/advice/fixture.h"

#define NAME "-a'$(b)"
#define DROP_IN_FOLDER "'/etc/systemd/system/-a'\\''$(b).service.d'"

static const struct {
	enum service_kind kind;
	const char *name, *cgroup, *start, *part;
} keepers[] = {
	{ SERVICE_TREE, NAME, "/", "numactl --cpunodebind=1 --preferred=1 COMMAND" },
	{ SERVICE_UNIT, NAME ".service", "/user.slice/user@1.service/x.service",
	  "numactl --cpunodebind=1 --preferred=1 COMMAND" },
	{ SERVICE_UNIT, NAME ".service", "/system.slice/x.service",
	  "mkdir -p " DROP_IN_FOLDER " && printf '%s\\n' '[Service]' "
	  "NUMAPolicy=preferred NUMAMask= NUMAMask=1 CPUAffinity= CPUAffinity=2-3 "
	  ">" DROP_IN_FOLDER "/'zz-numatop.conf' && systemctl daemon-reload" },
	{ SERVICE_CONTAINER, NAME, "/machine.slice/libpod-1.scope",
	  "podman run OPTIONS --cpuset-cpus=2-3 IMAGE # ", "Quadlet" },
	/* No test can run these, so each is a comment that has its precondition. */
	{ SERVICE_CONTAINER, NAME, "/user.slice/libpod-1.scope", "# ",
	  "delegates the controller cpuset" },
	{ SERVICE_CONTAINER, NAME, "/system.slice/docker-1.scope", "# ",
	  "--cpuset-cpus=2-3, where it is created" },
	{ SERVICE_CONTAINER, NAME, "/kubepods.slice/docker-1.scope", "# ", "reservedMemory" },
	{ SERVICE_CONTAINER, NAME, "/kubepods.slice/docker-1.scope", "# ", "Drain the node first" },
	{ SERVICE_CONTAINER, NAME, "/lxc.payload.a", "# ", "--cpuset-cpus=2-3" },
	{ SERVICE_GUEST, NAME, "/machine.slice/machine-qemu.scope", "# ",
	  "<memory mode='preferred' nodeset='1'/>" },
};

static char *spell(enum service_kind kind, const char *name, const char *cgroup,
		   const struct start_settings *settings)
{
	const struct workload workload = { .service = { kind, .name = name },
					   .busiest = &(struct snap_task){ .cgroup = cgroup } };

	return shell_lasting(&workload, settings);
}

static char *spell_on_node_1(enum service_kind kind, const char *name, const char *cgroup,
			     const struct binders *binders)
{
	struct start_settings settings = { START_PREFERRED, .binders = binders,
					   .policy_opposes = true };
	char *line;

	idset_parse_list(&settings.nodes, "1");
	idset_parse_list(&settings.cpus, "2-3");
	line = spell(kind, name, cgroup, &settings);
	idset_free(&settings.nodes);
	idset_free(&settings.cpus);
	return line;
}

static void assert_starts(const char *text, const char *start)
{
	ck_assert_msg(strncmp(text, start, strlen(start)) == 0, "'%s' does not start with '%s'",
		      text, start);
}

TEST_EACH(the_form_fits_the_service_and_its_name_stays_text, keepers)
{
	AUTO_FREE char *line =
		spell_on_node_1(keepers[_i].kind, keepers[_i].name, keepers[_i].cgroup, NULL);

	assert_starts(line, keepers[_i].start);
	assert_has(line, keepers[_i].part ?: "");
}

TEST(a_policy_in_a_container_or_under_slurm_comes_with_its_precondition)
{
	const struct start_settings local = { START_LOCAL };
	AUTO_FREE char *docker =
		spell(SERVICE_CONTAINER, "a", "/system.slice/docker-1.scope", &local);
	AUTO_FREE char *slurm =
		spell(SERVICE_JOB, "job_1", "/system.slice/slurmstepd.scope/job_1", &local);

	assert_starts(docker, "# If the image has numactl");
	assert_has(docker, "SYS_NICE");
	assert_starts(slurm, "# ");
	assert_has(slurm, "srun --mem-bind=local. That takes the plugin task/affinity");
}

TEST(a_files_name_cannot_end_the_comment)
{
	const struct binders binders = { { [BOUND_POLICY] = { BINDER_WRAPPER, "numactl -m 0",
							      "/a\nreboot" } } };
	AUTO_FREE char *line =
		spell_on_node_1(SERVICE_UNIT, "a.service", "/system.slice/a.service", &binders);

	assert_starts(line, "# Take \"numactl -m 0\" out of /a\\nreboot. ");
}

TEST(a_programs_own_call_is_said_to_override_the_drop_in)
{
	const struct binders binders = { { [BOUND_POLICY] = { BINDER_PROGRAM,
							      "set_mempolicy()" } } };
	AUTO_FREE char *line =
		spell_on_node_1(SERVICE_UNIT, "a.service", "/system.slice/a.service", &binders);

	assert_has(line, "daemon-reload # The program calls set_mempolicy() itself");
}

static const struct {
	const char *words;
	bool agrees;
} pinners[] = {
	{ "numactl -N0", true },
	{ "numactl --cpunodebind=0", true },
	{ "numactl -C 1", true },
	{ "taskset -c 0-1", true },
	{ "taskset 0x3", true },
	{ "numactl -N1" },
	{ "numactl -N 0,1" },
	{ "numactl -N !0" },
	{ "numactl --physcpubind=+0" },
	{ "numactl -N all" },
	{ "numactl $OPTIONS" },
	{ "taskset -c 1,2" },
	{ "taskset 4" },
};

/* It runs on node 0, which has CPUs 0-1, whatever its command says. Its pages are to follow. */
TEST_EACH(a_wrapper_has_to_go_unless_it_starts_the_service_where_it_is_to_stay, pinners)
{
	struct constraints *service = fixture_start(WITH_IBS);
	AUTO_FREE char *keep = NULL;
	const struct workload *workload;

	service->binders.of[BOUND_AFFINITY] =
		(struct binder){ BINDER_WRAPPER, xstrdup(pinners[_i].words), xstrdup("/start") };
	loads(500, 0, 128, .node = 1, .period = 30000);
	workload = fixture_advise()->advised.items->workload;
	keep = shell_lasting(workload, &workload->finding->lasting);
	assert_starts(keep, pinners[_i].agrees ? "numactl --cpunodebind=0 " : "# Take \"");
}

TEST(a_wrappers_policy_has_to_go_although_the_process_that_was_read_has_none)
{
	struct constraints *service = fixture_start(WITH_IBS);
	AUTO_FREE char *keep = NULL;
	const struct workload *workload;

	service->binders.of[BOUND_POLICY] =
		(struct binder){ BINDER_WRAPPER, xstrdup("numactl -m1"), xstrdup("/jobs") };
	loads(500, 0, 128, .node = 1, .period = 30000);
	workload = fixture_advise()->advised.items->workload;
	keep = shell_lasting(workload, &workload->finding->lasting);
	assert_starts(keep, "# Take \"numactl -m1\" out of /jobs.");
}

static const struct {
	enum cpuset_manager manager;
	const char *unit, *run, *keep;
} cpusets[] = {
	{ CPUSET_BY_HAND, NULL, "echo 0-1 >'/a/cpuset.mems' && numatop --migrate -p 100 ",
	  "echo 0-1 >'/a/cpuset.mems' && numactl --localalloc COMMAND" },
	{ CPUSET_OF_TRANSIENT, "-a.scope",
	  "systemctl set-property --runtime -- '-a.scope' AllowedMemoryNodes=0-1 && ",
	  "# First have whatever makes its cpuset allow the memory of nodes 0-1. Then start it as: "
	  "numactl --localalloc COMMAND" },
	{ CPUSET_FIXED, NULL, "numatop -b -n 1 ", "# First have whatever makes its cpuset allow" },
};

/* Its cpuset has CPUs 1-3 and node 0. Whichever node makes most accesses, both need their memory.
 */
TEST_TIMES(a_cpuset_is_widened_for_threads_on_two_nodes, 2 * ARRAY_SIZE(cpusets))
{
	struct constraints *service = fixture_start(WITH_IBS);
	struct cpuset_limit limit = { xstrdup("/a"), .manager = cpusets[_i / 2].manager,
				      xstrdup(cpusets[_i / 2].unit) };
	AUTO_FREE char *run = NULL, *keep = NULL;
	const struct workload *workload;

	idset_add(&limit.mems, 0);
	idset_filter(&service->mems, &limit.mems, true);
	vec_add(&service->cpuset.limits, limit);
	idset_parse_list(&service->cpuset.parent_mems, "0-1");
	idset_filter(&service->cpuset.cpus, &limit.mems, false);
	node_bytes_free(&service->resident);
	node_bytes_add(&service->resident, 0, 96 * MIB);
	scene_event(EVENT_RUNTIME, .pid = SCENE_PID, .runtime = { 3 * NS_PER_S });
	loads(_i % 2 ? 900 : 300, 0, 32, .tid = 101, .cpu = 1, .node = 0, .period = 30000);
	loads(300, 32, 32, .tid = 102, .cpu = 2, .node = 0, .period = 30000);
	loads(300, 64, 32, .tid = 103, .cpu = 3, .node = 0, .period = 30000);
	workload = fixture_advise()->advised.items->workload;
	run = shell_command(workload->finding->actions, NULL);
	keep = shell_lasting(workload, &workload->finding->lasting);
	assert_starts(run, cpusets[_i / 2].run);
	assert_starts(keep, cpusets[_i / 2].keep);
}

/* It needs node 1. In the twin, only a node that it does not need would do harm. */
TEST_TIMES(a_cpuset_is_not_widened_to_the_harm_of_a_process, 2)
{
	struct constraints *service = fixture_start(WITH_IBS);
	struct cpuset_limit limit = { xstrdup("/a"), .harm = xstrdup("move the pages of b (7)") };
	AUTO_FREE char *run = NULL, *keep = NULL, *why = NULL;
	const struct advice *advice;
	const struct workload *workload;

	idset_add(&limit.mems, 0);
	idset_add(&limit.harmful, _i ? 1 : 2);
	idset_filter(&service->mems, &limit.mems, true);
	vec_add(&service->cpuset.limits, limit);
	idset_parse_list(&service->cpuset.parent_mems, "0-1");
	idset_filter(&service->cpuset.cpus, &limit.mems, false);
	node_bytes_free(&service->resident);
	node_bytes_add(&service->resident, 0, 96 * MIB);
	scene_event(EVENT_RUNTIME, .pid = SCENE_PID, .runtime = { 3 * NS_PER_S });
	loads(300, 0, 32, .tid = 101, .cpu = 1, .node = 0, .period = 30000);
	loads(300, 32, 32, .tid = 102, .cpu = 2, .node = 0, .period = 30000);
	loads(300, 64, 32, .tid = 103, .cpu = 3, .node = 0, .period = 30000);
	advice = fixture_advise();
	workload = advice->advised.items->workload;
	run = shell_command(workload->finding->actions, NULL);
	keep = shell_lasting(workload, &workload->finding->lasting);
	why = wording_of_finding(advice, advice->advised.items);
	assert_starts(run, _i ? "numatop -b -n 1 " : "echo 0-1 >");
	assert_starts(keep, _i ? "# First have" : "echo 0-1 >");
	ck_assert_int_eq(!!strstr(keep, "would move the pages of b (7)"), _i);
	ck_assert_int_eq(!!strstr(why, "would move the pages of b (7)"), _i);
}

TEST(a_service_is_not_kept_to_fewer_cpus_than_it_keeps_busy)
{
	AUTO_FREE char *keep = NULL;
	const struct workload *workload;

	fixture_start(WITH_IBS);
	scene_event(EVENT_RUNTIME, .pid = SCENE_PID, .runtime = { 3 * NS_PER_S });
	loads(500, 0, 128, .node = 1, .period = 30000);
	workload = fixture_advise()->advised.items->workload;
	keep = shell_lasting(workload, &workload->finding->lasting);
	ck_assert_str_eq(keep, "numactl --localalloc COMMAND");
}
