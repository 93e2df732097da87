#include "common/sys/procfs.h"

#include "common/sys/cgroup_namespace.h"
#include "common/sys/status.h"
#include "common/sys/task_stat.h"
#include "common/util/clock.h"

#include <linux/capability.h>
#include <sys/stat.h>
#include <unistd.h>

bool procfs_is_ours(const char *root)
{
	AUTO_FREE char *link = xasprintf("%s/proc/self", root);
	char self[16] = "";

	return readlink(link, self, sizeof(self) - 1) > 0 && strtol(self, NULL, 10) == getpid();
}

bool procfs_may_inspect(const char *root)
{
	struct task_status status;
	const bool known = status_read(&status, root, getpid());

	status_free(&status);
	return !known || status.capabilities >> CAP_SYS_PTRACE & 1;
}

long long procfs_kernel_setting(const char *root, const char *name, long long otherwise)
{
	return file_number(otherwise, "%s/proc/sys/kernel/%s", root, name);
}

char *procfs_kernel_symbols(const char *root)
{
	return file_read("%s/proc/kallsyms", root);
}

bool procfs_list_processes(struct numbers *pids, const char *root)
{
	return file_list_numbered(pids, "", "%s/proc", root) == 0;
}

void procfs_list_threads(struct numbers *tids, const char *root, int pid)
{
	file_list_numbered(tids, "", "%s/proc/%d/task", root, pid);
}

struct proc_brief procfs_brief(const char *root, int pid)
{
	AUTO_FREE char *path = xasprintf("%s/proc/%d/task", root, pid);
	struct stat status;

	if (stat(path, &status))
		return (struct proc_brief){ 0 };
	/* A folder has two links of its own, and one for each folder in it. */
	return (struct proc_brief){ MAX((int)status.st_nlink - 2, 1), status.st_uid };
}

bool procfs_name(const char *root, int pid, int tid, char name[NAME_SIZE])
{
	AUTO_FREE char *text = file_read_record("%s/proc/%d/task/%d/comm", root, pid, tid);

	if (text)
		snprintf(name, NAME_SIZE, "%s", text);
	return text;
}

char *procfs_cgroup(const char *root, int pid)
{
	AUTO_FREE char *text = file_read_record("%s/proc/%d/cgroup", root, pid);
	const char *best = NULL;

	/*
	 * Each line is "id:controllers:path", and the unified hierarchy has id 0. Where both kinds
	 * are mounted, Slurm leaves its jobs in its own unit there.
	 */
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const char *path = strstr(line, ":/");

		if (path && strncmp(line, "0::", 3) == 0 && path[2])
			return cgroup_namespace_resolve(root, path + 1);
		if (path && strncmp(path, ":/slurm", 7) == 0 && strstr(path, "/job_"))
			return xstrdup(path + 1);
		if (path && (!best || strlen(path + 1) > strlen(best)))
			best = path + 1;
	}
	return best ? cgroup_namespace_resolve(root, best) : NULL;
}

struct proc_ids procfs_ids(const char *root, int tid)
{
	struct task_status status;

	status_read(&status, root, tid);
	status_free(&status);
	return (struct proc_ids){ status.pid, status.parent };
}

static bool has_state(const char *root, int pid, int tid, const char *states)
{
	struct task_stat stat;

	return task_stat_read(&stat, root, pid, tid) && strchr(states, stat.state);
}

bool procfs_is_asleep(const char *root, int pid, int tid)
{
	return has_state(root, pid, tid, "SD");
}

bool procfs_is_alive(const char *root, int pid, int tid)
{
	return has_state(root, pid, tid, "RSDTt");
}

uint64_t procfs_process_runtime(int pid)
{
	/* The kernel's id for the clock, made here to spare clock_getcpuclockid()'s system call. */
	const clockid_t clock = (clockid_t)(~(unsigned int)pid << 3 | 2);
	struct timespec time;

	return clock_gettime(clock, &time) ? RUNTIME_UNKNOWN : timespec_ns(time);
}

struct sched_times procfs_sched_times(const char *root, int pid, int tid)
{
	AUTO_FREE char *text = file_read_record("%s/proc/%d/task/%d/schedstat", root, pid, tid);
	struct sched_times times = { 0 };
	char *rest;

	if (text) {
		times.run_ns = strtoull(text, &rest, 10);
		times.wait_ns = strtoull(rest, NULL, 10);
	}
	return times;
}

uint64_t procfs_thread_runtime(const char *root, int pid, int tid)
{
	const uint64_t ns = procfs_sched_times(root, pid, tid).run_ns;
	struct task_stat stat;

	if (ns)
		return ns;
	/* Kernels without CONFIG_SCHED_INFO give it only in hundredths of a second. */
	return task_stat_read(&stat, root, pid, tid)
		       ? stat.ticks * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK))
		       : RUNTIME_UNKNOWN;
}
