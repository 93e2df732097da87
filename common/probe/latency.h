/*
 * The latency probe: what a cache miss costs from each node to each node, in real nanoseconds and
 * with no PMU. It works on a thread of its own, which moves from node to node.
 */
#pragma once

#include "common/model/topology.h"
#include "common/platform.h"

struct latency_probe;

/*
 * It runs only on the `allowed` CPUs. `for_ticks`, it also measures the pace of memory and the
 * cache's size. NULL if its thread cannot start.
 */
struct latency_probe *latency_start(const struct platform *platform,
				    const struct topology *topology, const struct idset *allowed,
				    bool for_ticks, uint64_t interval_ns);
/* These accept NULL. */
void latency_stop(struct latency_probe *probe);
/* Hands over the results so far, and starts on the next few pairs of nodes. */
void latency_harvest(struct latency_probe *probe, const struct sink *sink);
