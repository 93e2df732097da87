/* What the kernel says about one task. Every call fails quietly if the task has gone. */
#pragma once

#include "common/model/event.h"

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
bool procfs_is_ours(void);

/* Whether we may read the code and mappings of other users' processes. */
bool procfs_may_inspect(void);

struct proc_brief procfs_brief(int pid);
bool procfs_name(int pid, int tid, char name[NAME_SIZE]);
/* Its path in the unified hierarchy, or else its most specific one. The caller frees it. */
char *procfs_cgroup(int pid);
struct proc_ids procfs_ids(int tid);

/* Whether it waits for something other than a CPU. */
bool procfs_is_asleep(int pid, int tid);
/* Neither gone nor a zombie. */
bool procfs_is_alive(int pid, int tid);

/* Scheduler run time in nanoseconds, or RUNTIME_UNKNOWN. The first opens no file. */
uint64_t procfs_process_runtime(int pid);
uint64_t procfs_thread_runtime(int pid, int tid);
/* The same from the text of a stat file. */
uint64_t procfs_parse_runtime(const char *stat);
