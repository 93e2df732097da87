/*
 * What /proc says about tasks and the kernel. Every call fails quietly if the task has gone. In
 * this folder, `root` is the folder that holds proc/ and sys/: "" for this machine.
 */
#pragma once

#include "common/model/event.h"
#include "common/util/file.h"

#define RUNTIME_UNKNOWN UINT64_MAX

struct proc_brief {
	int threads; /* 0 if there is no such process. */
	unsigned int owner;
};

/* Of a thread's process, and of the parent of that; 0 if there is no such thread. */
struct proc_ids {
	int pid, parent;
};

/* Whether its pids are those that perf events will give us. */
bool procfs_is_ours(const char *root);

/* Whether we may read the code and mappings of other users' processes. */
bool procfs_may_inspect(const char *root);

/* The sysctl kernel.NAME. */
long long procfs_kernel_setting(const char *root, const char *name, long long otherwise);
/* The text of kallsyms, or NULL. The caller frees it. */
char *procfs_kernel_symbols(const char *root);

/* These replace the list, which ascends. The first returns whether it could be read. */
bool procfs_list_processes(struct numbers *pids, const char *root);
void procfs_list_threads(struct numbers *tids, const char *root, int pid);
struct proc_brief procfs_brief(const char *root, int pid);
bool procfs_name(const char *root, int pid, int tid, char name[NAME_SIZE]);
/* Its path in the unified hierarchy, or else its most specific one. The caller frees it. */
char *procfs_cgroup(const char *root, int pid);
struct proc_ids procfs_ids(const char *root, int tid);

/* Whether it waits for something other than a CPU. */
bool procfs_is_asleep(const char *root, int pid, int tid);
/* Neither gone nor a zombie. */
bool procfs_is_alive(const char *root, int pid, int tid);

/* Scheduler run time in nanoseconds, or RUNTIME_UNKNOWN. The first opens no file. */
uint64_t procfs_process_runtime(int pid);
uint64_t procfs_thread_runtime(const char *root, int pid, int tid);

struct sched_times {
	uint64_t run_ns, wait_ns; /* On a CPU, and in its queue. */
};

/* Zero if the thread has gone, or the kernel lacks CONFIG_SCHED_INFO. */
struct sched_times procfs_sched_times(const char *root, int pid, int tid);
