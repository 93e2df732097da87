/* What the model knew at the end of an interval. It never changes, and shares only its inventory.
 */
#pragma once

#include "common/model/aggregates.h"
#include "common/model/node_state.h"
#include "common/model/origin.h"
#include "common/model/timeline.h"
#include "common/model/topology.h"

struct snap_task {
	uint64_t serial; /* The same in every snapshot, and for no other task. */
	int id;
	uint32_t process; /* For a thread, the index of its process. */
	const char *name;
	const char *cgroup; /* Of a process; NULL if unknown. */
	double run_ns;	    /* NAN if not measured. */
	/* Of a process, with no source: the time for which the kernel may have been reading files
	 * for it, and the time of children never seen. */
	double kernel_ns, reaped_ns;
	struct revisit_counts revisits; /* Of a process: by its remote samples. */
	bool estimated;			/* It ended early, and run_ns comes from its samples. */
	bool exited;
	bool preloaded;	      /* Of a process: it reports its allocations. */
	bool stalls_disputed; /* Of a process: the fill counters contradict its stall estimate. */
	/* Of a process. Each is NULL if unknown. */
	const struct process_names *names;
	const struct inventory_process *entry;
	uint32_t merged; /* How many exited tasks it sums, with MERGED_ID; 0 if it is a real one. */
	uint32_t seat;	 /* Of a thread: see seats.h. */
	struct mpi_rank rank; /* Of a process. */
};

struct snap_area {
	uint64_t serial;
	struct mapping mapping;
};

struct snap_node {
	double busy_ns, known_ns;
	double clock_hz; /* Of its CPUs that have one; else 0. */
	int sampled_cpus;
	struct traffic traffic;
	unsigned int
		traffic_intervals; /* In how many of the snapshot's intervals it was measured. */
	struct node_state state;
	struct vm_counts recent; /* As vm_window_sum() gives them. */
};

/* A thread that some use names as its toucher. It need not have a row, but its process has. */
struct snap_toucher {
	int tid;
	uint32_t process, seat;
};

/* As in struct uses. */
struct snap_objects {
	bool watching; /* Page faults are sampled. */
	bool lossy;    /* Some reports of allocations were lost, or there was no room for them. */
	VEC(struct object_use) uses;
	VEC(struct stack) stacks;
	VEC(struct frame) frames;
	VEC(uint64_t) bytes;
	VEC(struct holding) holdings; /* Of the processes that have samples. */
	VEC(struct snap_toucher) touchers;
};

struct sample_counts {
	uint64_t total, memory, unresolved, lost, throttled;
	uint64_t gaps[GAP_COUNT]; /* The unresolved ones, by reason. */
};

static inline void sample_counts_add(struct sample_counts *sum, const struct sample_counts *more)
{
	sum->total += more->total;
	sum->memory += more->memory;
	sum->unresolved += more->unresolved;
	sum->lost += more->lost;
	sum->throttled += more->throttled;
	for (int gap = 0; gap < GAP_COUNT; gap++)
		sum->gaps[gap] += more->gaps[gap];
}

/* Recordings store these numbers. Only a whole run can be judged. */
enum run_end {
	END_WHOLE,
	END_CUT_SHORT, /* It was stopped before its command, or its time, was over. */
	END_FAILED,    /* Its command failed or was killed. */
	END_DAMAGED,   /* It is of a file that could not be read whole. */
};

struct past;

struct snapshot {
	unsigned int references;
	uint64_t wall_ns;	    /* When it ended, by the calendar. */
	uint64_t boot_ns;	    /* The same since the boot; 0 unless the run is live. */
	uint64_t from_ns, until_ns; /* Since the start of the run. */
	double seconds;
	unsigned int intervals; /* More than one when they accumulate. */
	bool last;		/* No other follows. */
	enum run_end end;	/* Known only in the last. */

	struct origin origin;
	struct sample_counts counts;
	double coverage;  /* The share of the time for which the source could sample. */
	double watched;	  /* Of that, the part for which threads had an event. Totals are not scaled
			     by it. */
	double unsampled; /* The share of the run time that was spent on CPUs with no events. */
	double disputed;  /* The share of the ticks that are of processes with `stalls_disputed`. */
	struct census census;

	struct topology topology;
	struct snap_node *nodes; /* Beside topology.nodes. */
	double *probe_ns;	 /* [CPU node * count + memory node]; NAN if not measured. */
	struct node_state machine;
	struct vm_counts machine_recent;
	struct timeline timeline; /* Only from DEPTH_OBJECTS. */

	const struct past *past; /* Of a history: see table/past.h. Otherwise NULL. */

	struct inventory *inventory; /* The latest, or NULL. */
	double inventory_age_s;	     /* At the end of the interval. */
	VEC(struct snap_task) idle;  /* Its processes in scope that are not among those below. */

	/* Cells refer to these by index. */
	VEC(struct snap_task) processes, threads;
	VEC(struct snap_area) areas;
	VEC(struct stack) stacks;
	VEC(struct frame) frames;
	VEC(struct touch) touches;
	struct snap_objects objects;
	VEC(struct cell) cells[TABLE_KINDS]; /* The accesses BY_BAND are in rising order. */
	struct arena text;
};

/*
 * Copies the listed tasks, the aggregates, and the areas they name; then frees the spent areas.
 * Unless it is to `keep` them, it takes the cells themselves, and the aggregates have to be reset.
 */
void snapshot_fill(struct snapshot *snapshot, struct tasks *tasks, struct aggregates *aggregates,
		   bool keep);

/* Counting is not atomic: one thread holds all references. Both accept NULL. */
struct snapshot *snapshot_hold(struct snapshot *snapshot);
void snapshot_release(struct snapshot *snapshot);

double snapshot_probe_ns(const struct snapshot *snapshot, size_t cpu_node, size_t mem_node);
/* The index of a process, or SIZE_MAX. */
size_t snapshot_find_process(const struct snapshot *snapshot, uint64_t serial);

/* How many tasks these rows stand for: a merged one counts for all that it sums. */
uint32_t snapshot_count_tasks(const struct snap_task *tasks, size_t count);

/* For going through both lists: those that ran come first, and then the idle ones. NULL at the end.
 */
const struct snap_task *snapshot_any_process(const struct snapshot *snapshot, size_t position);

/* The index of a cell's process. */
static inline size_t cell_owner(const struct snapshot *snapshot, const struct cell *cell)
{
	return snapshot->threads.items[cell->key.thread].process;
}

static inline const struct snap_task *cell_process(const struct snapshot *snapshot,
						   const struct cell *cell)
{
	return &snapshot->processes.items[cell_owner(snapshot, cell)];
}

enum locality { LOCAL, REMOTE, NEITHER };

/* The one definition of local and remote. */
enum locality key_locality(const struct topology *topology, const struct cell_key *key);

static inline enum locality cell_locality(const struct snapshot *snapshot, const struct cell *cell)
{
	return key_locality(&snapshot->topology, &cell->key);
}

/* By its index; NULL for CELL_NO_NODE. */
const struct node *snapshot_node(const struct snapshot *snapshot, size_t index);
