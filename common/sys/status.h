/* What /proc/TID/status says of a task. */
#pragma once

#include "common/util/idset.h"

/* What the file does not give is 0 or empty. A kernel without cpusets gives no `mems_allowed`. */
struct task_status {
	int pid, parent;
	int inner_pid; /* Its id in its own PID namespace, or else the one asked for. */
	unsigned int real_user, user; /* The second is the effective id. */
	uint64_t resident_bytes;
	uint64_t anonymous_bytes, file_bytes, shared_bytes; /* The three parts of that. */
	uint64_t hugetlb_bytes, table_bytes;		    /* These are not part of it. */
	uint64_t pinned_bytes;				    /* By a driver that accounts for it. */
	uint64_t locked_bytes;
	uint64_t capabilities; /* The effective ones. */
	struct idset cpus_allowed, mems_allowed;
};

/* From the proc/ under `root`. Returns false, with nothing to free, if the task has gone. */
bool status_read(struct task_status *status, const char *root, int tid);
/*
 * A first thread that has exited has no memory to tell of or to work on. Returns the id of the
 * thread that was read, or 0 as status_read() returns false.
 */
int status_read_living(struct task_status *status, const char *root, int pid);
void status_free(struct task_status *status);
