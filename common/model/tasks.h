/*
 * Processes and threads by id and generation. A reused id or an exec starts a new generation,
 * and an event finds its own by its time, whatever order the events came in.
 */
#pragma once

#include "common/model/heap.h"
#include "common/model/inventory.h"
#include "common/model/revisits.h"
#include "common/model/seats.h"

/* The pid or tid of a task that stands for exited ones: see merge_tasks.h. */
#define MERGED_ID (-1)

/* What a process and a thread have in common. */
struct task {
	uint64_t serial; /* Never reused. */
	uint32_t slot;	 /* In its pool. */
	uint64_t key;	 /* In its index. */
	int id;
	uint64_t born; /* When it took over from `previous`. */
	uint64_t first_seen, named_at;
	char name[NAME_SIZE];
	bool exited;
	uint32_t merged; /* How many exited tasks it stands for; 0 if it is a real one. */
	struct task *previous, *next; /* Generations of the same id. */

	/* The figures of the span that the next snapshot covers. */
	struct task_usage {
		bool listed; /* It has a row. */
		bool timed, partial;
		uint32_t representative; /* Of a process: the slot of its first listed thread, plus
					  * one.
					  */
		uint64_t samples, run_ns, kernel_ns, reaped_ns;
		struct revisit_counts revisits;
		double sampled_ns;     /* Its run time as the samples tell it. */
		double before_exec_ns; /* Of its clock, what merged earlier programs have taken. */
	} usage;
};

struct process {
	struct task task;
	struct space space;
	struct heap heap;
	struct seats seats; /* Only while page faults are sampled. */
	struct mpi_rank rank;
	char *cgroup;		     /* NULL if unknown. */
	struct process_names *names; /* From an inventory, or else its parent's; or NULL. */
	const struct inventory_process *entry; /* In the latest inventory, or NULL. */
	int forked_from;		       /* A pid; 0 if its fork was not seen. */
	bool loaded;	 /* An exec has replaced the mappings that it was forked with. */
	bool after_exec; /* Its run time is read from a clock that `previous` also ran on. */
};

struct thread {
	struct task task;
	struct process *process;
	uint32_t seat; /* As of the last tasks_assign_seats(). */
};

struct tasks {
	struct pool processes, threads;
	struct intmap by_pid, by_tid;
	struct thread *recent[256]; /* By the low bits of the id; it spares most look-ups. */
	struct areas areas;
	struct heaps heaps;
	uint64_t serial;
	struct inventory *inventory; /* The latest, or NULL. */
};

void tasks_init(struct tasks *tasks);
void tasks_free(struct tasks *tasks);

/* The generation that the event belongs to; a task is made on first mention. */
struct thread *tasks_thread(struct tasks *tasks, const struct event *event);

/*
 * Merged tasks are found by any key, or by their process, name and seat; NULL if there is none. A
 * new one has exited and has a row.
 */
struct process *tasks_find_merged_process(const struct tasks *tasks, uint64_t key);
struct process *tasks_add_merged_process(struct tasks *tasks, uint64_t key, const char *name);
struct thread *tasks_find_merged_thread(const struct tasks *tasks, const struct process *process,
					const char *name, uint32_t seat);
struct thread *tasks_add_merged_thread(struct tasks *tasks, struct process *process,
				       const char *name, uint32_t seat);

/* Takes a fork, name, exec, exit, mapping, cgroup, rank, run time or inventory. */
void tasks_apply(struct tasks *tasks, const struct event *event);

/* Takes an EVENT_OBJECT. `node` is the index of its CPU's. */
void tasks_apply_object(struct tasks *tasks, const struct event *event, int node);

/* Brings each thread's seat up to date. */
void tasks_assign_seats(struct tasks *tasks);
/* Marks every run time as partial. */
void tasks_doubt_run_times(struct tasks *tasks);
/* Starts a new span: zeroes all usage. */
void tasks_reset_usage(struct tasks *tasks);
/* Forgets the tasks that have exited and have no row. */
void tasks_collect(struct tasks *tasks);
