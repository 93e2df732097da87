/* What a platform makes of the code around a tick: how to find its access, and its loop's. */
#pragma once

#include "common/model/event.h"
#include "common/symbols/terms.h"
#include "common/util/arena.h"

#define CODE_BEFORE 112
#define CODE_AFTER 128

struct code {
	uint64_t ip;
	const uint8_t *at; /* The byte at ip. */
	size_t before, after;
	bool narrow; /* It is 32-bit code. */
	/* Copies code from further away, and returns how much there was. */
	size_t (*fetch)(void *context, uint64_t address, void *buffer, size_t size);
	void *context;
};

#define MOST_MARKERS 24

/* Something that moves by an equal step in each iteration: a stream's address, or a counter.
 * One with no step is the address of a store that jumps about. */
struct marker {
	uint64_t key; /* A stream's instruction. It is the same wherever in the loop the tick fell.
		       */
	term_id position, step;
	enum op op; /* OP_OTHER for a counter. */
	bool modifies;
	uint16_t accesses; /* To this stream, in one iteration. */
	term_id before;	   /* With no step: its position one iteration earlier. */
};

/* What an iteration takes if all its data is cached. */
struct loop_cost {
	float ns;    /* 0 if it is unknown. */
	float doubt; /* As a share of that. */
};

/* How an access's address changes from one iteration to the next. */
enum movement {
	MOVES_IRREGULARLY,
	MOVES_BY_CHASING, /* Each load gives the address of the next. */
	MOVES_BY_STEPS,
	MOVES_NOT,
};

struct recipe {
	uint64_t instruction; /* The one that the tick is charged to. */
	enum op op;
	bool modifies;	 /* A load of something that it or its loop also writes. */
	bool keeps_time; /* Instructions take their true time, as they do not in an emulator. */
	/* Where the instruction has destroyed its address, the others may do. */
	term_id address;
	term_id next;	/* The address of its next run. */
	term_id loaded; /* The pointer that it replaced its own with. */

	uint64_t loop; /* Tells the innermost loop from others, or is 0 if none was found. */
	bool drains;   /* It can be waiting for earlier stores, which leave the core in order. */
	bool hides_stores; /* Some of those may not be among the markers. */
	enum movement movement;
	struct loop_cost cost;
	uint16_t marker_count, term_count;
	const struct marker *markers; /* The streams come first. */
	const struct term *terms;
};

/* What the platform has measured of this processor. It starts zeroed, and is the platform's own. */
struct core_speeds {
	float ns[12];
};
