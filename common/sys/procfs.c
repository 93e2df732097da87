#include "common/sys/procfs.h"

#include "common/sys/status.h"
#include "common/util/clock.h"
#include "common/util/file.h"

#include <linux/capability.h>
#include <sys/stat.h>
#include <unistd.h>

bool procfs_is_ours(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid();
}

bool procfs_may_inspect(void)
{
	struct task_status status;
	const bool known = status_read(&status, "", getpid());

	status_free(&status);
	return !known || status.capabilities >> CAP_SYS_PTRACE & 1;
}

struct proc_brief procfs_brief(int pid)
{
	struct stat status;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	if (stat(path, &status))
		return (struct proc_brief){ 0 };
	/* A folder has two links of its own, and one for each folder in it. */
	return (struct proc_brief){ MAX((int)status.st_nlink - 2, 1), status.st_uid };
}

bool procfs_name(int pid, int tid, char name[NAME_SIZE])
{
	AUTO_FREE char *text = file_read("/proc/%d/task/%d/comm", pid, tid);

	if (text)
		snprintf(name, NAME_SIZE, "%s", text);
	return text;
}

char *procfs_cgroup(int pid)
{
	AUTO_FREE char *text = file_read("/proc/%d/cgroup", pid);
	const char *best = NULL;

	/* Each line is "id:controllers:path", and the unified hierarchy has id 0. */
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const char *path = strstr(line, ":/");

		if (path && strncmp(line, "0::", 3) == 0 && path[2])
			return xstrdup(path + 1);
		if (path && (!best || strlen(path + 1) > strlen(best)))
			best = path + 1;
	}
	return best ? xstrdup(best) : NULL;
}

struct proc_ids procfs_ids(int tid)
{
	struct task_status status;

	status_read(&status, "", tid);
	status_free(&status);
	return (struct proc_ids){ status.pid, status.parent };
}

static bool has_state(int pid, int tid, const char *states)
{
	AUTO_FREE char *stat = file_read("/proc/%d/task/%d/stat", pid, tid);
	const char *name_end = stat ? strrchr(stat, ')') : NULL;

	return name_end && name_end[1] && name_end[2] && strchr(states, name_end[2]);
}

bool procfs_is_asleep(int pid, int tid)
{
	return has_state(pid, tid, "SD");
}

bool procfs_is_alive(int pid, int tid)
{
	return has_state(pid, tid, "RSDTt");
}

uint64_t procfs_process_runtime(int pid)
{
	/* The kernel's id for the clock, made here to spare clock_getcpuclockid()'s system call. */
	const clockid_t clock = (clockid_t)(~(unsigned int)pid << 3 | 2);
	struct timespec time;

	return clock_gettime(clock, &time) ? RUNTIME_UNKNOWN : timespec_ns(time);
}

uint64_t procfs_parse_runtime(const char *stat)
{
	/* The name can hold anything, so count from its closing bracket to utime and stime. */
	const char *at = strrchr(stat, ')');
	uint64_t ticks;
	char *end;

	for (int field = 2; at && field < 14; field++)
		at = strchr(at + 1, ' ');
	if (!at)
		return RUNTIME_UNKNOWN;
	ticks = strtoull(at, &end, 10);
	ticks += strtoull(end, NULL, 10);
	return ticks * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
}

uint64_t procfs_thread_runtime(int pid, int tid)
{
	const long long ns = file_number(0, "/proc/%d/task/%d/schedstat", pid, tid);
	AUTO_FREE char *stat = NULL;

	if (ns > 0)
		return (uint64_t)ns;
	/* Kernels without CONFIG_SCHED_INFO give it only in hundredths of a second. */
	stat = file_read("/proc/%d/task/%d/stat", pid, tid);
	return stat ? procfs_parse_runtime(stat) : RUNTIME_UNKNOWN;
}
