/* The nodes of a machine, as plain data. Node ids can be sparse; indexes are not. */
#pragma once

#include "common/model/event.h"
#include "common/util/idset.h"
#include "common/util/pagesize.h"

#define NO_SOCKET (-1)
#define USUAL_PAGE_BYTES 4096

struct node {
	int id;
	int socket;	   /* For a node with no CPUs, that of the nearest node that has some. */
	struct idset cpus; /* The online ones. */
	struct node_memory memory;
};

/* A last-level cache. */
struct shared_cache {
	struct idset cpus;
	uint64_t bytes;
};

struct topology {
	VEC(struct node) nodes; /* By ascending id. */
	int *distances;		/* The firmware's, [from * count + to] by index; 0 if unknown. */
	VEC(struct shared_cache) caches; /* Those that are known. */
	uint64_t page_bytes;		 /* 0 if unknown: see topology_page_bytes(). */
};

/* Whatever handles a snapshot uses these two, since it may be of another machine. */
static inline uint64_t topology_page_bytes(const struct topology *topology)
{
	return topology->page_bytes ? topology->page_bytes : USUAL_PAGE_BYTES;
}

static inline uint64_t topology_huge_page_bytes(const struct topology *topology)
{
	return huge_page_of(topology_page_bytes(topology));
}

/* Each returns an index, or NO_NODE. */
int topology_find(const struct topology *topology, int id);
int topology_find_cpu(const struct topology *topology, int cpu);
/* The one node that has memory, if there is only one. */
int topology_sole_memory(const struct topology *topology);
/* NULL if it is not known. */
const struct shared_cache *topology_find_cache(const struct topology *topology, int cpu);

/* Whether a CPU has memory on another node, or socket, to reach. True if that is not known. */
bool topology_can_be_remote(const struct topology *topology, bool across_sockets);
int topology_cpu_count(const struct topology *topology);
bool node_has_cpus(const struct node *node);
bool node_has_memory(const struct node *node);

void topology_copy(struct topology *copy, const struct topology *topology);
void topology_free(struct topology *topology);
