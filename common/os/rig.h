/* The open streams, one for each CPU or for each thread, and the samplers that drain them. */
#pragma once

#include "common/model/topology.h"
#include "common/os/sampler.h"
#include "common/os/source.h"
#include "common/util/intmap.h"

struct rig {
	const struct source *source;
	const struct idset *allowed;	 /* Where our own threads may run. */
	uint64_t periods[MEASURE_COUNT]; /* Those that a stream starts with. */
	size_t ring_bytes, nodes;

	struct intmap samplers; /* By node id. */
	struct intmap streams;	/* By CPU, or by tid. */
};

/*
 * Starts the samplers and, with privilege, opens every online CPU, switched off. It raises the
 * soft limit on open files, and shrinks the rings to fit the limit on locked memory.
 */
int rig_open(struct rig *rig, const struct topology *topology, struct error *error);
void rig_close(struct rig *rig);

/* Opens one CPU of a node, or one thread. Returns 0 or a negative errno. */
int rig_attach(struct rig *rig, struct pf_where where, const struct node *node);
void rig_detach(struct rig *rig, int id);
/* For a CPU that has run unwatched: its forks and execs are reported as lost, in unknown number. */
int rig_reattach(struct rig *rig, int cpu, const struct node *node);
struct pf_stream *rig_stream(const struct rig *rig, int id);

/* Replaces `events` by all that the rings held at the time of the call, in order. */
void rig_collect(struct rig *rig, struct sequence *events);
