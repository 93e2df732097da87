/* What a task's stat file says. Reading it does not take the mmap lock. */
#pragma once

#include "common/model/event.h"

struct task_stat {
	char name[NAME_SIZE];
	char state; /* R while it runs, Z once it has exited, and so on. */
	int parent, threads;
	int cpu;	       /* Where it last ran, or NO_CPU. */
	bool exiting;	       /* It has begun to exit, or is a zombie. */
	bool in_kernel;	       /* It is one of the kernel's own threads. */
	bool ran_guest;	       /* It has spent time in a virtual machine. */
	bool only_forked;      /* It has not run a program of its own. */
	uint64_t ticks;	       /* Its run time. */
	uint64_t kernel_ticks; /* The part of that in the kernel. */
	uint64_t reaped_ticks; /* The run time of the children that its process has waited for. */
	uint64_t started;      /* In ticks since the boot. */
	uint64_t faults;
	uint64_t mapped_bytes;
	uint64_t stack; /* Where its stack starts, which a fork keeps; 0 if we may not know. */
};

/* Returns false if the task has gone, or its file is not a stat file. */
bool task_stat_read(struct task_stat *stat, const char *root, int pid, int tid);
/* The same, with the run times and faults of all of its threads. */
bool task_stat_read_process(struct task_stat *stat, const char *root, int pid);
/* The start time of a task that is born now. */
uint64_t task_ticks_since_boot(void);
