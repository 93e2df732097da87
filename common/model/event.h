/*
 * All that the model is ever told. Nothing here names a vendor, and the pointers in an event
 * are valid only during the call that hands it over.
 */
#pragma once

#include "common/model/file_id.h"
#include "common/stalls/pace.h"

#include <string.h>

#define NO_NODE (-1)
#define NO_CPU (-1)
#define NAME_SIZE 64

/* What a perf event counts. Every source has the first; the others are core counters. */
enum measure {
	MEASURE_MEMORY,
	MEASURE_RMA,
	MEASURE_LMA,
	MEASURE_CYCLES,
	MEASURE_INSTRUCTIONS,
	MEASURE_CXL_FILLS,
	/* Only while the cache view is open. */
	MEASURE_REMOTE_CACHE_FILLS,
	MEASURE_L1D_ACCESSES,
	MEASURE_L1D_MISSES,
	MEASURE_L1I_MISSES,
	MEASURE_DTLB_L1_MISSES,
	MEASURE_DTLB_WALKS,
	MEASURE_ITLB_L2_HITS,
	MEASURE_ITLB_WALKS,
	MEASURE_BRANCHES,
	MEASURE_MISPREDICTS,
	/* A timer beside a hardware source, on the CPUs where that has too few samples. */
	MEASURE_TICKS,
	MEASURE_COUNT
};

enum op {
	OP_OTHER,      /* Touched no memory. */
	OP_UNRESOLVED, /* May have, but where cannot be told. */
	OP_LOAD,
	OP_STORE,
	OP_PREFETCH,
};

/* What served an access, from near to far. */
enum level {
	LEVEL_UNKNOWN,
	LEVEL_TICK, /* Seen by the timer, which cannot tell a hit from a miss. */
	LEVEL_L1,
	LEVEL_FILL_BUFFER,
	LEVEL_L2,
	LEVEL_L3,
	LEVEL_PEER_CACHE, /* Another core complex in the same node. */
	LEVEL_REMOTE_CACHE,
	LEVEL_DRAM,
	LEVEL_CXL,
	LEVEL_PMEM,
	LEVEL_BEYOND, /* A fetch that missed the last cache that its hardware reports on. */
	LEVEL_IO,
	LEVEL_UNCACHED,
	LEVEL_COUNT
};

enum sample_flag {
	SAMPLE_KERNEL = 1 << 0,
	SAMPLE_SAID_REMOTE = 1 << 1, /* The hardware's verdict. */
	SAMPLE_TLB_MISS = 1 << 2,
	SAMPLE_INEXACT = 1 << 3, /* The address names the right mapping, not the right page. */
	SAMPLE_HITM = 1 << 4,
	SAMPLE_MODIFIES = 1 << 5, /* A load that also writes what it has read. */
};

/* Why a tick in user mode has no address, or none of its own. Recordings store these numbers. */
enum tick_gap {
	GAP_NONE,    /* Or the reason was not recorded. */
	GAP_ADDRESS, /* The instruction left no trace of it; or it is a copy of an earlier tick's.
		      */
	GAP_LATE,    /* The process had ended, or its code or mapping had changed. */
	GAP_STORES = GAP_LATE, /* With an address: it may have waited for a store to another. */
	GAP_DENIED,	       /* Its code may not be read. */
	GAP_KERNEL,	       /* Only in counts: a sample says this with its flag. */
	GAP_COUNT
};

struct sample {
	uint64_t period, ip, addr, phys, data_src, transaction;
	const uint64_t *chain; /* As the kernel wrote it, context markers included. */
	const uint64_t *regs;  /* The user registers of a tick, or NULL. */
	const void *stack;     /* A copy of the top of the user stack, which comes with `regs`. */
	uint32_t stack_size;
	uint32_t latency; /* Core cycles; 0 if not measured. */
	/* Not a byte: loading it would wait for the stores to its neighbours. */
	enum op op;
	int16_t node; /* Where the page lives. */
	uint16_t depth;
	uint8_t reg_count;
	uint8_t measure; /* enum measure */
	uint8_t level;	 /* enum level */
	uint8_t flags;	 /* enum sample_flag */
	/* These are for ticks. */
	struct tick_pace pace;
	uint8_t gap : 2;	 /* enum tick_gap */
	bool array_start : 1;	 /* With SAMPLE_INEXACT: the address lacks its index. */
	bool narrow : 1;	 /* Its registers are those of a 32-bit task. */
	bool has_user_chain : 1; /* So its stack is not there to be unwound. */
};

static inline bool op_is_memory(enum op op)
{
	return op >= OP_LOAD;
}

static inline bool level_is_memory(enum level level)
{
	return level >= LEVEL_DRAM && level <= LEVEL_BEYOND;
}

static inline bool address_is_kernel(uint64_t address)
{
	return address >> 63;
}

/* Stands for every address in a virtual machine, whose address spaces we cannot see. */
#define GUEST_ADDRESS (UINT64_C(1) << 62)

struct mapping {
	uint64_t start, end, offset, inode;
	const char *name; /* A path, a tag such as "[heap]", or "" if anonymous. */
	/*
	 * For a file's mapping, and for the anonymous one right after it that may be its .bss: the
	 * file, and the address of its first mapping. Otherwise NULL, and 0 where it is not known.
	 */
	const char *file;
	uint64_t base;
	uint32_t device;
	struct file_id id; /* Only in recordings. */
	bool executable;
	bool shared; /* With other processes. */
};

/* Shared anonymous memory has a file's name, and does not count. */
static inline bool mapping_is_anonymous(const struct mapping *mapping)
{
	return *mapping->name != '/' || strncmp(mapping->name, "/anon_hugepage", 14) == 0;
}

/* A first sample can stand for occurrences from before the interval. */
#define MOST_COVERAGE 2

/* One CPU's account of the interval that is ending. */
struct cpu_report {
	int node;
	bool online, sampled;
	uint64_t busy_ns, known_ns; /* It was busy for the first out of the second. */
	double clock_hz;	    /* 0 if unknown. */
	/* The share of each event's occurrences that the samples stand for; 0 if it never ran. */
	float coverage[MEASURE_COUNT];
};

/* Bytes. */
struct node_memory {
	uint64_t total, free, active, inactive, dirty, writeback, mapped;
	bool known;
};

/* What the memory controllers moved in an interval: bytes, or NAN where they do not tell. */
struct traffic {
	double read, written, total;
	bool whole_socket; /* The node shares these controllers with others. */
};

enum balancing { BALANCING_UNKNOWN, BALANCING_OFF, BALANCING_ON };

struct census {
	uint32_t processes, threads; /* In scope. */
	uint32_t unsampled_threads;  /* Wanted, but a limit kept them from having an event. */
	/* By measure: the core counters that have run, and so far counted nothing on any CPU. */
	uint32_t silent_counters;
	enum balancing balancing;
	uint64_t watched_ns; /* Without privilege, how long threads ran with an event; or 0. */
	bool narrow;	     /* The scope is not the whole machine. */
	bool withheld;	     /* It names processes of other users, which may not be watched. */
};

/* A process's place in a parallel job. Its `size` is 0 if it is of none. */
struct mpi_rank {
	int number, size;      /* In the whole job. */
	int local, local_size; /* Among the ranks on this machine. */
};

static inline bool mpi_rank_is_valid(const struct mpi_rank *rank)
{
	return rank->number >= 0 && rank->number < rank->size && rank->local >= 0 &&
	       rank->local < rank->local_size;
}

/* Recordings store these numbers. */
enum object_event {
	OBJECT_TOUCH,	/* A sampled page fault. Only earlier releases recorded these. */
	OBJECT_BLOCK,	/* From the allocator. */
	OBJECT_SMALL,	/* The same, but it is a sample of the small ones. */
	OBJECT_MAPPING, /* From the program's own mmap(). */
	OBJECT_UNMAP,
	OBJECT_FREE,
	OBJECT_PRELOADED, /* The process reports its allocations from now on. */
	/* These two are of no one process. */
	OBJECT_WATCHING,   /* Page faults are watched from now on. Its weight is a watch_flag. */
	OBJECT_LOSS,	   /* Reports of allocations have been lost. */
	OBJECT_FAULT_LOSS, /* So have page faults. It is of no one process either. */
	OBJECT_RUN,	   /* One thread's faults on adjacent pages that were not there. */
	OBJECT_COPY,	   /* The same on pages that were, which a write may have copied. */
	OBJECT_POPULATE,   /* The thread has had the kernel fill in the pages that were missing. */
	OBJECT_DISCARD,	   /* The pages have been given back to the kernel. */
	OBJECT_MOVE,	   /* The pages have come here from another address. */
	OBJECT_POPULATE_ALL,   /* As OBJECT_POPULATE, in all of its memory. */
	OBJECT_FAULTS_SKIPPED, /* From now on, some at the ends of long sweeps may be missing. */
	OBJECT_EVENTS
};

static inline bool object_event_places(enum object_event event)
{
	return event >= OBJECT_RUN && event <= OBJECT_POPULATE;
}

enum watch_flag {
	WATCH_EVERY_FAULT = 1 << 0,
	WATCH_USER_ONLY = 1 << 1, /* But not those in system calls. */
};

#define OBJECT_FRAMES 20

struct object_change {
	enum object_event event;
	uint32_t weight; /* For a sample, how many faults or bytes it stands for. */
	uint64_t address, size;
	uint32_t depth;
	const uint64_t *chain; /* An address inside each instruction, the innermost first. */
	uint64_t lasted_ns;    /* Of a run, or a loss of faults. */
	uint64_t from;	       /* Of a move. */
};

/* A change whose chain has yet to be unwound from these registers and the top of the stack. */
struct unwindable {
	struct object_change change;
	uint64_t ip, sp, fp;
	const void *stack;
	uint32_t stack_size; /* With 0, the chain is only the instruction. */
};

enum event_type {
	EVENT_SAMPLE,
	EVENT_FORK,
	EVENT_NAME,
	EVENT_EXEC, /* With the new name. */
	EVENT_EXIT, /* Of a thread; of the whole process if tid is 0. */
	EVENT_MAP,  /* Replaces whatever it overlaps. */
	EVENT_UNMAP,
	EVENT_CGROUP,  /* With its path as the name. */
	EVENT_RUNTIME, /* Of a thread; of the whole process if tid is 0. */
	EVENT_LOST,
	EVENT_OVERFLOW, /* A ring was found full: an EVENT_LOST is on its way. */
	EVENT_THROTTLE,
	EVENT_UNTHROTTLE,
	EVENT_CPU,
	EVENT_MEMORY,
	EVENT_TRAFFIC,
	EVENT_PROBE,
	EVENT_CENSUS,
	EVENT_NODE_STATE,
	EVENT_INVENTORY, /* Whoever keeps it takes a reference. */
	EVENT_RANK,
	EVENT_OBJECT,
	EVENT_FAULT, /* Or an allocation with its stack. The resolver makes an EVENT_OBJECT of it.
		      */
};

struct inventory;
struct node_state;

struct event {
	uint64_t time;
	enum event_type type;
	int pid, tid; /* -1 for a task that was sampled after the kernel had released its ids. */
	int cpu;
	union {
		struct sample sample;
		struct {
			int pid, tid;
		} parent;
		const char *name;
		struct mapping mapping;
		struct {
			uint64_t ns;
			bool partial;		       /* It ended before the rest could be read. */
			uint64_t kernel_ns, reaped_ns; /* As in struct snap_task. */
		} runtime;
		uint64_t lost;
		enum measure throttled;
		struct cpu_report report;
		struct {
			int node;
			struct node_memory figures;
		} memory;
		struct {
			int node;
			struct traffic figures;
		} traffic;
		struct {
			int cpu_node, mem_node;
			double ns;
			/* These two are 0 or NAN where they were not measured. */
			double bytes_per_ns; /* That one core can stream. */
			double cache_bytes;  /* That it can keep cached. */
		} probe;
		struct census census;
		struct mpi_rank rank;
		const struct node_state *node_state;
		struct inventory *inventory;
		struct object_change object;
		struct unwindable fault;
	};
};

/* Where a stage sends its events. */
struct sink {
	void (*take)(void *context, const struct event *event);
	void *context;
};

static inline void sink_put(const struct sink *sink, const struct event *event)
{
	sink->take(sink->context, event);
}
