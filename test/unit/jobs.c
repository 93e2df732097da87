/* Which processes of a constructed machine are one job. */
#include "common/inventory/scan.h"
#include "test/unit/tree.h"
#include "test/unit/unit.h"

#define UNIT(name) "0::/system.slice/" name "\n"
#define SESSION "0::/user.slice/user-1000.slice/session-3.scope\n"
#define CONTAINER "0::/lxc.payload.web\n"
#define SLURM_V1(job)                                                       \
	"9:memory:/system.slice/slurmd.service\n4:cpuset:/slurm/uid_7/" job \
	"/step_0\n" UNIT("slurmd.service")

static const struct {
	int pid, parent;
	const char *name, *cgroup;
	enum service_kind kind;
	int root;
} processes[] = {
	{ 10, 1, "cron", UNIT("cron.service"), SERVICE_PROCESS, 10 },
	{ 11, 10, "backup", UNIT("cron.service"), SERVICE_PROCESS, 11 },
	{ 12, 10, "report", UNIT("cron.service"), SERVICE_PROCESS, 12 },

	{ 20, 1, "bash", SESSION, SERVICE_PROCESS, 20 },
	{ 21, 20, "mpirun", SESSION, SERVICE_JOB, 21 },
	{ 22, 21, "solver", SESSION, SERVICE_JOB, 21 },
	{ 23, 21, "sh", SESSION, SERVICE_JOB, 21 },
	{ 24, 23, "solver", SESSION, SERVICE_JOB, 21 },

	{ 30, 1, "runner", UNIT("ci.service"), SERVICE_UNIT, 30 },
	{ 31, 30, "mpiexec.hydra", UNIT("ci.service"), SERVICE_JOB, 31 },
	{ 32, 31, "hydra_pmi_proxy", UNIT("ci.service"), SERVICE_JOB, 31 },
	{ 33, 32, "solver", UNIT("ci.service"), SERVICE_JOB, 31 },
	{ 34, 30, "linter", UNIT("ci.service"), SERVICE_UNIT, 30 },

	{ 40, 1, "slurmstepd", UNIT("slurmstepd.scope/job_1/step_0/slurm"), SERVICE_JOB, 40 },
	{ 41, 40, "solver", UNIT("slurmstepd.scope/job_1/step_0/user/task_0"), SERVICE_JOB, 40 },
	{ 42, 1, "solver", UNIT("slurmstepd.scope/job_2/step_0/user/task_0"), SERVICE_JOB, 42 },
	{ 43, 1, "solver", SLURM_V1("job_3"), SERVICE_JOB, 43 },
	{ 44, 1, "solver", SLURM_V1("job_3"), SERVICE_JOB, 43 },
	{ 45, 1, "solver", SLURM_V1("job_4"), SERVICE_JOB, 45 },

	{ 50, 1, "mpirun", CONTAINER, SERVICE_CONTAINER, 50 },
	{ 51, 50, "solver", CONTAINER, SERVICE_CONTAINER, 50 },

	/* Reused pids have made each the parent of the other. */
	{ 60, 61, "one", SESSION, SERVICE_PROCESS, 60 },
	{ 61, 60, "other", SESSION, SERVICE_PROCESS, 61 },
};

TEST(a_job_is_apart_from_its_daemon_and_from_other_jobs)
{
	struct scan scan = { tree_new(), INVENTORY_NAMES };

	for (size_t i = 0; i < ARRAY_SIZE(processes); i++) {
		const int pid = processes[i].pid;
		AUTO_FREE char *stat =
			xasprintf("%d (%s) R %d 0 0 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 %d", pid,
				  processes[i].name, processes[i].parent, pid);

		tree_put(stat, "proc/%d/task/%d/stat", pid, pid);
		tree_put(processes[i].cgroup, "proc/%d/cgroup", pid);
	}
	scan_run(&scan);
	for (size_t i = 0; i < ARRAY_SIZE(processes); i++) {
		const struct service *service =
			&inventory_find_process(scan.inventory, processes[i].pid)->names.service;

		ck_assert_msg(service->kind == processes[i].kind &&
				      service->root == processes[i].root,
			      "%d is in the %s of %d", processes[i].pid,
			      service_kind_name(service->kind), service->root);
	}
	scan_free(&scan);
}
