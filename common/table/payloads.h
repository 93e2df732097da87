/* What each kind of view adds to its rows. A figure that was not measured is NAN. */
#pragma once

#include "common/model/inventory.h"

/* A place in the code. */
struct site {
	const char *function; /* NULL if unknown. */
	const char *label;    /* The function, or what people see instead. */
	const char *file, *module, *inlined_in;
	int line;
	uint64_t start; /* Of a function with no name, in its module; else 0. */
};

/* The views with a row for each node. */
struct node_row {
	double served;	     /* The weight of the accesses to its memory. */
	const char *largest; /* The services that hold most of its memory, or NULL. */
};

/* Each text is NULL if it is unknown, or differs within a group. */
struct placement_row {
	/* Bytes by node index, for each kind of memory and then for all; NULL if unknown. */
	const double *resident[MEMORY_KINDS + 1];
	bool estimated;
	const bool *runs_there; /* By node index; NULL if unknown. */
	double threads;
	const char *runs_on, *cpus_allowed, *mems_allowed, *policy, *thread_policies;
	const char *user, *service, *service_kind, *container, *pod, *command_line;
};

struct device_row {
	const struct device *device;
	const char *name, *kind, *pci, *driver, *irq_nodes, *user_nodes, *user_names;
	double node;
	double irqs_cross, users_cross; /* 1 or 0. */
};

struct function_row {
	double best_line; /* The weight of the line that it shows. */
};

struct object_row {
	struct site allocated, touched; /* One that is unknown has no label. */
	const char *via;
	bool unreported;
	double size, touched_node, touchers, users;
	double *touched_on, *used_on; /* The weight of its samples, by node index; or NULL. */
	const char *variable, *allocated_chain, *touched_chain;
	const char *placed_by, *called_at; /* Its caller, and if that is a function, the call. */
	bool by_function;
	bool touched_in_parallel;
	double objects;	       /* How many the row sums. */
	double touched_weight; /* Of the samples whose first touch is known. */
};

struct chain_row {
	double share_pct, samples; /* Of the chosen event. */
	double ends_here;	   /* The weight of the chains that go no further. */
};

struct level_row {
	double share_pct, cycles, tlb_miss_pct;
};

struct cache_use_row {
	double occupancy, total_bytes, local_bytes;
};

struct page_row {
	double hotness_pct;
};

struct field_row {
	const char *type, *field;
	double offset, size, cache_line;
};

struct sharing_row {
	struct field_row field; /* It comes first, for the columns that read one. */
	double offset, writes, hitm, crosses;
};

struct advice_row {
	double lost_cores, predicted_pct, floor_pct;
	const char *basis, *evidence, *command, *undo, *lasting, *bound_by;
	const char *service, *began, *ended; /* Only from a history. */
	const double *pids;
	size_t pid_count;
};
