/* The open streams, one for each CPU or for each thread, and the samplers that drain them. */
#pragma once

#include "common/model/topology.h"
#include "common/perf/sampler.h"
#include "common/perf/source.h"
#include "common/util/intmap.h"

struct streams {
	const struct source *source;
	const struct idset *allowed;	 /* Where our own threads may run. */
	uint64_t periods[MEASURE_COUNT]; /* Those that a stream starts with. */
	size_t ring_bytes, nodes;

	struct intmap samplers; /* By node id. */
	struct intmap by_id;	/* By CPU, or by tid. */
};

/*
 * Starts the samplers and, with privilege, opens every online CPU, switched off. It raises the
 * soft limit on open files, and shrinks the rings to fit the limit on locked memory.
 */
int streams_open(struct streams *streams, const struct topology *topology, struct error *error);
void streams_close(struct streams *streams);

/* Opens one CPU of a node, or one thread. Returns 0 or a negative errno. */
int streams_attach(struct streams *streams, struct pf_where where, const struct node *node);
void streams_detach(struct streams *streams, int id);
/* For a CPU that has run unwatched: its forks and execs are reported as lost, in unknown number. */
int streams_reattach(struct streams *streams, int cpu, const struct node *node);
struct pf_stream *streams_get(const struct streams *streams, int id);

/* Replaces `events` by all that the rings held at the time of the call, in no order. */
void streams_collect(struct streams *streams, struct sequence *events);
