#include "common/sys/task_stat.h"

#include "common/util/clock.h"
#include "common/util/file.h"

#include <unistd.h>

#define PF_EXITING 0x4
#define PF_FORKNOEXEC 0x40
#define PF_KTHREAD 0x200000

/* As proc(5) numbers them. */
enum stat_field {
	STAT_PARENT = 4,
	STAT_FLAGS = 9,
	STAT_MINOR_FAULTS = 10,
	STAT_MAJOR_FAULTS = 12,
	STAT_USER_TIME = 14,
	STAT_SYSTEM_TIME = 15,
	STAT_REAPED_USER_TIME = 16,
	STAT_REAPED_SYSTEM_TIME = 17,
	STAT_THREADS = 20,
	STAT_STARTED = 22,
	STAT_MAPPED = 23,
	STAT_STACK = 28,
	STAT_CPU = 39,
	STAT_GUEST_TIME = 43,
};

static bool parse(struct task_stat *stat, const char *text)
{
	/* The name can hold anything, so the fields count from its last bracket. */
	const char *name = text ? strchr(text, '(') : NULL, *at = name ? strrchr(name, ')') : NULL;
	uint64_t fields[STAT_GUEST_TIME + 1] = { 0 };
	int field = STAT_PARENT;

	*stat = (struct task_stat){ .cpu = NO_CPU };
	if (!at || !at[1] || !at[2])
		return false;
	memcpy(stat->name, name + 1, MIN((size_t)(at - name - 1), sizeof(stat->name) - 1));
	stat->state = at[2];
	for (at += 2; field <= STAT_GUEST_TIME && (at = strchr(at, ' ')); field++)
		fields[field] = strtoull(++at, NULL, 10);
	stat->parent = (int)fields[STAT_PARENT];
	stat->threads = (int)fields[STAT_THREADS];
	stat->cpu = field > STAT_CPU ? (int)fields[STAT_CPU] : NO_CPU;
	stat->in_kernel = fields[STAT_FLAGS] & PF_KTHREAD;
	stat->exiting = fields[STAT_FLAGS] & PF_EXITING;
	stat->ran_guest = fields[STAT_GUEST_TIME];
	stat->only_forked = fields[STAT_FLAGS] & PF_FORKNOEXEC;
	stat->ticks = fields[STAT_USER_TIME] + fields[STAT_SYSTEM_TIME];
	stat->kernel_ticks = fields[STAT_SYSTEM_TIME];
	stat->reaped_ticks = fields[STAT_REAPED_USER_TIME] + fields[STAT_REAPED_SYSTEM_TIME];
	stat->faults = fields[STAT_MINOR_FAULTS] + fields[STAT_MAJOR_FAULTS];
	stat->started = fields[STAT_STARTED];
	stat->mapped_bytes = fields[STAT_MAPPED];
	stat->stack = fields[STAT_STACK];
	return field > STAT_SYSTEM_TIME;
}

bool task_stat_read(struct task_stat *stat, const char *root, int pid, int tid)
{
	AUTO_FREE char *text = file_read_record("%s/proc/%d/task/%d/stat", root, pid, tid);

	return parse(stat, text);
}

bool task_stat_read_process(struct task_stat *stat, const char *root, int pid)
{
	AUTO_FREE char *text = file_read_record("%s/proc/%d/stat", root, pid);

	return parse(stat, text);
}

uint64_t task_ticks_since_boot(void)
{
	return clock_read(CLOCK_BOOTTIME) / (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
}
