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
	 * 0 if the tick is not at a stream that a prefetcher can follow, and 1 if that stream's
	 * pace is unknown. Then come its loop's bytes in a nanosecond, from 1/8 up in thirds of an
	 * octave.
	 */
	uint16_t stream : 5;
};

struct pace_figures {
	float waiting, doubt, bytes_per_ns; /* NAN where they are unknown. */
	bool streams;
};

struct tick_pace pace_encode(struct pace_figures figures);
struct pace_figures pace_decode(struct tick_pace pace);
