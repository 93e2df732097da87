/*
 * A sampler thread, pinned to one node. It drains that node's rings as they fill and whenever it
 * is asked to, parsing and filtering as it goes. It never calls into a watched process, so a
 * process that stalls the later stages cannot make it lose samples until its buffer is full.
 */
#pragma once

#include "common/perf/eventbuf.h"
#include "common/perf/pfwrapper.h"
#include "common/util/idset.h"

struct sampler;

/* It runs on the CPUs that are in both sets, as one of so many `nodes`. Returns 0 or a negative
 * errno. */
int sampler_new(struct sampler **result, const struct idset *node_cpus, const struct idset *allowed,
		size_t nodes);
void sampler_free(struct sampler *sampler);

/* The stream stays the caller's, and mapped until it is removed. Removing drains it first. */
void sampler_add(struct sampler *sampler, const struct pf_stream *stream);
void sampler_remove(struct sampler *sampler, const struct pf_stream *stream);
/* Queues an event as if a ring had held it. */
void sampler_put(struct sampler *sampler, const struct event *event);

/* Asks for every ring to be drained now. */
void sampler_request(struct sampler *sampler);
/*
 * Waits for that, but not past `deadline`, and returns what has been drained since the last call.
 * The buffer is valid until the next call.
 */
struct eventbuf *sampler_collect(struct sampler *sampler, uint64_t deadline);
