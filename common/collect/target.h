/* One live process, and the readings of run time that turn into its CPU share. */
#pragma once

#include "common/sys/procfs.h"
#include "common/util/intmap.h"

struct target_thread {
	int tid;
	uint64_t run_ns; /* The last reading, or RUNTIME_UNKNOWN. */
	bool named;	 /* The model has been told its name. */
	bool sampled;	 /* In this interval. */
	bool exited;
};

struct target {
	int pid;
	uint64_t found_at;
	char name[NAME_SIZE];
	unsigned int reasons; /* enum scope_reason */
	bool foreign;	      /* Another user's, when we may watch only our own. */
	bool in_scope;
	uint64_t located_at; /* When its cgroup was read, or 0. */

	uint64_t run_ns;  /* The last reading, or RUNTIME_UNKNOWN. */
	uint64_t woke_ns; /* The reading of the last look for activity. */
	/* Only without events: the last readings of target_report_ticks(). */
	uint64_t kernel_ns, reaped_ns, read_bytes;
	int parent;
	uint64_t read_at_ns; /* Without events: its run time when its name was read, if known. */
	bool newborn;	     /* Seen since its fork, so its clock has had no other threads. */
	bool threaded;	     /* It has had a second thread; until then its clock is its thread's. */
	bool active;	     /* It had run, at the last report. */
	bool has_run;	     /* The same, at any report. */
	bool asleep;	     /* It had not, and has had no event since. */
	bool gone;	     /* See tracker_find_gone(). */
	bool sampled, leader_exited, recount;
	int thread_count;
	struct intmap threads; /* Those that have been met, by tid. */
};

/* `newborn` for a process that has only just forked; any other is read now. */
struct target *target_new(int pid, uint64_t time, bool newborn);
void target_free(void *object);

/* Starts counting its run time from now. */
void target_set_baseline(struct target *target);
struct target_thread *target_thread(struct target *target, int tid);
void target_thread_born(struct target *target, int tid);

/*
 * For a run without events, before a report. If the process has run and its threads are `wanted`,
 * finds the new ones and returns true. If they are not, their run times become unknown.
 */
bool target_poll_threads(struct target *target, bool wanted);
/*
 * Tells the sink the run time since the last report: of the process, and of its sampled threads,
 * or of all of them if `in_full`. Nothing ran longer than `most_ns` on one CPU. Returns false if
 * the process has gone.
 */
bool target_report(struct target *target, const struct sink *sink, bool in_full, uint64_t most_ns);
/*
 * For a run without events: tells the sink its time in the kernel, and that of the children that it
 * has reaped, since the last call. With no sink it only starts to count.
 */
void target_report_ticks(struct target *target, const struct sink *sink);
/* For a run without events: one file gives its name and its threads, and starts that count. */
void target_read_stat(struct target *target);
/* Reads a thread's name for the sink, unless that has been done. */
void target_introduce(struct target *target, struct target_thread *thread, const struct sink *sink);
/* Reads its cgroup for the sink, unless that was done lately. */
void target_locate(struct target *target, uint64_t now, const struct sink *sink);
