/*
 * The stage that completes samples, one process's at a time: see program.h. A process that blocks
 * this work holds up the others only briefly. Until it lets go, its samples pass on as they are.
 */
#pragma once

#include "common/collect/resolver_thread.h"

struct resolver {
	const struct platform *platform;
	const struct topology *topology;
	bool follows_mappings;
	struct sink sink;
	bool stays_small; /* All programs together keep only so much of their code. */

	struct resolver_thread *thread; /* Made on first use. */
	struct intmap blocked;		/* By pid, the thread that it has blocked. */
	struct intmap programs;		/* By pid. */
	struct intmap replaced;		/* By pid: the last fork or exec of this round. */
	VEC(struct program *) waiting;
	uint64_t watched_since; /* See struct program. */

	/* Since its reader reset them: see `late` in struct program. */
	size_t samples, late;
};

/* It starts zeroed, but for the first five members. */
void resolver_free(struct resolver *resolver);
struct sink resolver_sink(struct resolver *resolver);

/* A round's events go to the sink between these two calls. */
void resolver_begin_round(struct resolver *resolver, const struct sequence *events);
void resolver_end_round(struct resolver *resolver);
/*
 * Once an interval: drops what is cached for processes that have not been sampled for a while, and
 * follows memory that has gone online or offline.
 */
void resolver_tidy(struct resolver *resolver);
