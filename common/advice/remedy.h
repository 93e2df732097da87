/*
 * The things that can be done for a service. Each checks what its cpuset allows and what the nodes
 * can hold, and gives no actions otherwise. Nodes are indexes. Actions go into its arena.
 */
#pragma once

#include "common/advice/action.h"
#include "common/advice/analysis.h"

struct remedy {
	bool possible;
	enum move move;
	const struct action *actions; /* Not to be shown where its constraints are unknown. */
	double remote;		      /* The weight that would be remote after it. */
	/* What it does to each node's room; NULL if it changes nothing. */
	struct node_capacity *changes;
	int node; /* On which it leaves the threads and their pages together; or NO_NODE. */
};

/* Of its resident memory, what is on other nodes. */
uint64_t remedy_bytes_away(const struct analysis *analysis, int node);
uint64_t remedy_room(const struct analysis *analysis, int node);
/* Whether all of that would fit on the node, huge pages in its pool. */
bool remedy_fits(const struct analysis *analysis, int node);
/* The node's CPUs that it may have. The caller frees the set. */
struct idset remedy_cpus(const struct analysis *analysis, int node);
/* The ids of the nodes that have memory, and make more than a few of its accesses. The caller frees
 * the set. */
struct idset remedy_users(const struct analysis *analysis);
/* Whether a launcher has started its processes. */
bool remedy_is_job(const struct analysis *analysis);
/* A launcher places its ranks on purpose, so no remedy moves their threads. */
bool remedy_ranks_are_bound(const struct analysis *analysis);

struct remedy remedy_move_threads(const struct analysis *analysis, int node);
/* Each thread to the node of its own pages, where that is sure. */
struct remedy remedy_pin_threads(const struct analysis *analysis);
struct remedy remedy_move_pages(const struct analysis *analysis, int node);
/* Each process's to the node that it is kept to, if each busy one has such a node. */
struct remedy remedy_move_pages_to_each(const struct analysis *analysis);
/* Both threads and pages. */
struct remedy remedy_gather(const struct analysis *analysis, int node);
/*
 * Lets the cpuset have the node, and moves the pages there. With NO_NODE it gets all of
 * remedy_users(), and each part of the memory goes to its user.
 */
struct remedy remedy_widen_cpuset(const struct analysis *analysis, int node);
/* Lets the cpuset have these nodes too, which are ids, and moves nothing. */
struct remedy remedy_allow_nodes(const struct analysis *analysis, const struct idset *ids);
/* Through --migrate; `most_bytes` is the most that any node has to take. */
struct remedy remedy_migrate(const struct analysis *analysis, enum migrate_mode mode,
			     uint64_t most_bytes);

/* Against its policy; but not if that would also move much that is shared or interleaved. */
struct remedy remedy_force(const struct analysis *analysis);
/* Changes nothing, and prints these views of the service. */
struct remedy remedy_look(const struct analysis *analysis, const char *views);
