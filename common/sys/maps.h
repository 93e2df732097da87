/* A process's mappings as /proc last gave them. The model is told only of those that are used. */
#pragma once

#include "common/model/event.h"
#include "common/util/arena.h"

struct region {
	struct mapping mapping;
	bool readable, announced;
	bool writable;	     /* Only where /proc gave the region. */
	bool constant;	     /* A private copy of a file that nothing here may write to. */
	bool dated, older;   /* By maps_file_is_older(). */
	uint64_t checked_at; /* By maps_check(). */
	int node;	     /* Where all of its pages seemed to be, or NO_NODE. */
	uint64_t queried_at; /* When that was looked at, or 0. */
};

struct maps {
	VEC(struct region) regions; /* Ascending. */
	struct arena names;
	uint64_t read_at, cost_ns;
};

/* Replaces the regions by those in the text of a maps file, and withdraws the ones that changed. */
void maps_update(struct maps *maps, char *text, int pid, const struct sink *sink);
/* The same from /proc. A process that has gone keeps the regions that it had. */
void maps_read(struct maps *maps, const char *root, int pid, int tid, const struct sink *sink);
/* Fills zeroed maps from /proc, and tells nobody. They stay empty if the task cannot be read. */
void maps_load(struct maps *maps, const char *root, int tid);
/*
 * Takes in the kernel's record of a new mapping. Returns how many regions had to make room.
 */
size_t maps_insert(struct maps *maps, const struct event *event, const struct sink *sink);
/*
 * Asks whether a file is still mapped there, which costs the same however many mappings there are.
 * Returns the region; or NULL, having withdrawn it.
 */
struct region *maps_check(struct maps *maps, const char *root, struct region *region,
			  const struct event *cause, const struct sink *sink);
/* Whether its file was made before that time of day. One that has no name is taken to be new. */
bool maps_file_is_older(struct region *region, const char *root, int pid, uint64_t wall_ns);
void maps_free(struct maps *maps);

struct region *maps_find(const struct maps *maps, uint64_t address);
/* Tells the sink of a region, unless that has been done. `cause` gives the task and the time. */
void maps_announce(struct region *region, const struct event *cause, const struct sink *sink);
