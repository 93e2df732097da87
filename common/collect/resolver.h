/*
 * The stage that may block on a watched process. It gives each tick its address, and each memory
 * sample its mapping and its page's node, working on one process's samples at a time.
 */
#pragma once

#include "common/perf/eventbuf.h"
#include "common/platform.h"
#include "common/sys/physmap.h"
#include "common/util/intmap.h"

struct program;

struct resolver {
	const struct platform *platform;
	struct sink sink;
	struct physmap physmap;
	int sole_node; /* The id of the only node that has memory, or NO_NODE. */

	struct intmap programs; /* By pid. */
	struct intmap replaced; /* By pid: the last fork or exec of this round. */
	VEC(struct program *) waiting;
	VEC(void *) pages;
	VEC(int) nodes;
	struct unwinder *unwinder; /* Made on first use. */
	struct arena chains;	   /* The unwound ones of the batch at hand. */
};

void resolver_start(struct resolver *resolver, const struct platform *platform,
		    const struct topology *topology, struct sink sink);
void resolver_free(struct resolver *resolver);
struct sink resolver_sink(struct resolver *resolver);

/*
 * A round's events go to the sink between these two calls, and what they point to has to last
 * until the second.
 */
void resolver_begin_round(struct resolver *resolver, const struct sequence *events);
void resolver_end_round(struct resolver *resolver);
/* Drops what is cached for processes that have not been sampled for a while. */
void resolver_expire(struct resolver *resolver);
