/* What a tick says of the pace of its loop. Recordings store these codes. All 0 says nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct tick_pace {
	/* One more than the share of the tick that is not the loop's own work; 0 if that is
	 * unknown. */
	uint16_t waiting : 6;
	uint16_t doubt : 4; /* The root of how far that may be off. */
	/*
	 * At a stream that a prefetcher can follow: 1 if its pace is unknown, or from 2 to 20 its
	 * loop's bytes in a nanosecond. In a chase: from 21 to 31, the time of a step. Otherwise 0.
	 */
	uint16_t rate : 5;
};

struct pace_figures {
	float waiting, doubt,
		bytes_per_ns; /* The first and the last are NAN if they are unknown. */
	bool streams;
	float step_ns; /* Of a chase, or 0. */
};

struct tick_pace pace_encode(struct pace_figures figures);
struct pace_figures pace_decode(struct tick_pace pace);
