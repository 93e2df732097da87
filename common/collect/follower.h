/*
 * Without privilege each thread needs an event and a ring of its own, and locked memory is
 * scarce. So threads get them when their process wakes up, and give them back when it rests.
 */
#pragma once

#include "common/collect/tracker.h"
#include "common/perf/streams.h"

struct follower {
	struct streams *streams;
	struct tracker *tracker;
	const struct topology *topology;
	struct intmap followed; /* By pid. */
	uint32_t refused;	/* Threads that a limit kept out at the last look. */
	size_t turn;
	uint64_t closed_ns,
		reported_ns; /* Run time with an event: of the closed ones, and of all. */
};

/* Looks at which processes have run since the last look, and follows their threads. */
void follower_look(struct follower *follower);
/* For how long threads have run with an event since the last call. Never 0. */
uint64_t follower_take_watched_ns(struct follower *follower);
void follower_free(struct follower *follower);
