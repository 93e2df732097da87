/*
 * What is known of one program in one process, and the resolving of its samples: each tick gets its
 * address, and each memory sample its mapping and its page's node. This asks the kernel about the
 * process, and so can block for as long as the process likes.
 */
#pragma once

#include "common/collect/loops.h"
#include "common/perf/eventbuf.h"
#include "common/sys/maps.h"
#include "common/sys/physmap.h"

/* Shared by the programs that one thread resolves. */
struct program_tools {
	struct decoder decoder;
	struct physmap physmap;
	int sole_node;	       /* The id of the only node that has memory, or NO_NODE. */
	bool follows_mappings; /* The kernel reports each new mapping, not only those of code. */
	struct unwinder *unwinder; /* Made on first use. */
};

/* It starts zeroed, but for its pid. */
struct program {
	int pid;
	uint64_t sampled_at;
	uint64_t watched_since; /* The time of day from which page faults have been watched. */
	bool reachable; /* The process still runs the program that the pending samples came from. */
	bool has_objects;	  /* Some of the pending events are about data objects. */
	struct eventbuf pending;  /* Samples, objects and new mappings, in order. Resolving only
				     reads them. */
	struct eventbuf resolved; /* The samples, each after the mappings that it needs. */
	size_t late;		  /* Of those, how many a sooner look might have resolved. */

	bool rank_read;
	struct maps maps;
	uint64_t misses; /* Times that the maps were read for an address that they lacked. */
	struct recipes recipes;
	struct loops loops;
	struct intmap steady_words; /* See struct locator. */
};

/* Appends to `resolved`. */
void program_resolve(struct program *program, struct program_tools *tools);
/* The node of a sample's page, as far as it is known without asking the process. */
int program_known_node(const struct program_tools *tools, const struct sample *sample);
/* What program_forget() would free, roughly. */
size_t program_cached_bytes(const struct program *program);
/* Forgets what it has learnt of the code, which later ticks teach it again. */
void program_forget(struct program *program);
void program_free(void *object);
