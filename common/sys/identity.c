#include "common/sys/identity.h"

#include "common/model/inventory.h"
#include "common/sys/procfs.h"
#include "common/sys/task_stat.h"
#include "common/util/clock.h"

#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

/* A process lives on when its first thread exits, but that one has no memory to tell of. */
static int read_living(struct task_stat *stat, int pid)
{
	AUTO_FREE struct numbers tids = { 0 };

	if (!stat->exiting)
		return pid;
	if (procfs_ids("", pid).pid == pid)
		procfs_list_threads(&tids, "", pid);
	vec_each(tid, &tids.list)
		if (task_stat_read(stat, "", pid, (int)*tid) && !stat->exiting)
			return (int)*tid;
	return 0;
}

/* An exec puts the stack elsewhere, unless addresses are not random. The rest is for that case. */
static uint64_t program_of(const struct task_stat *task, int tid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/exe", tid);
	struct stat file = { 0 };

	if (!task->stack || stat(path, &file))
		return 0;
	return HASH_WORDS(0, task->stack, task->only_forked, file.st_dev, file.st_ino) | 1;
}

bool identity_read(struct identity *identity, int pid)
{
	struct task_stat stat;
	int tid;

	*identity = (struct identity){ 0 };
	if (!task_stat_read(&stat, "", pid, pid))
		return false;
	identity->started = stat.started;
	tid = read_living(&stat, pid);
	if (!tid)
		return false;
	identity->pid = pid;
	identity->program = program_of(&stat, tid);
	return true;
}

/*
 * What a snapshot says of a pid is from its last interval, or from its inventory. A process that is
 * older than that, and still there, has had the pid all along.
 */
bool identity_of_judged(struct identity *identity, const struct snapshot *snapshot, int pid)
{
	const uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
	const struct snap_task *known =
		vec_find(each, &snapshot->processes, each->id == pid && !each->exited);
	const double age_s = fmax(snapshot->seconds / MAX(snapshot->intervals, 1),
				  known ? 0 : snapshot->inventory_age_s);
	char name[NAME_SIZE];

	/* Another name shows an exec since the snapshot. */
	if (identity_read(identity, pid) &&
	    identity->started * tick_ns + (uint64_t)(age_s * NS_PER_S) <= snapshot->boot_ns &&
	    (!known || !*known->name ||
	     (procfs_name("", pid, pid, name) && strcmp(name, known->name) == 0)))
		return true;
	*identity = (struct identity){ 0 };
	return false;
}

bool identity_lives(const struct identity *identity)
{
	struct identity now;

	return identity_read(&now, identity->pid) && now.started == identity->started;
}

bool identity_keeps_memory(const struct identity *identity)
{
	struct identity now;

	/* Whoever may not know may not move its pages either, and is told so by the kernel. */
	return identity_read(&now, identity->pid) && now.started == identity->started &&
	       (!now.program || now.program == identity->program);
}

uint64_t identity_key(const struct identity *identity)
{
	return HASH_WORDS(0, (uint64_t)identity->pid, identity->started, identity->program);
}
