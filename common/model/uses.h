/* Which instruction used which data object, each pair kept once, for the table BY_OBJECT. */
#pragma once

#include "common/model/stacks.h"

#define HEAT_BINS 16
#define NO_BIN HEAT_BINS

struct object_use {
	uint32_t allocated, touched; /* Stacks of the same table, or STACK_NONE. */
	uint64_t address;	     /* Where there may be a global variable; else 0. */
	struct frame code;	     /* Its address is 0 if it is unknown. */
	int toucher;		     /* A thread id, or 0 if unknown. */
	int toucher_pid; /* Its process: another one for shared memory, and for a parent's pages. */
	int16_t touched_on; /* The index of that thread's node then, or NO_NODE. */
	uint8_t kind;	    /* enum object_event, if it has been allocated. */
	uint8_t bin;	    /* Which part of its block. */
	uint8_t gap;	    /* enum touch_gap: why there is no toucher. */
	bool doubtful;
	bool reused;	    /* Its page was placed before its block was allocated. */
	uint64_t low, high; /* The range of its sampled addresses. It does not tell uses apart. */
};

/* A range that was allocated and not yet freed when a snapshot was taken. */
struct holding {
	uint64_t start, end;
	uint32_t process; /* Its index. */
	uint32_t allocated;
	enum object_event kind;
};

/* A use's id is its position plus one. */
struct uses {
	VEC(struct object_use) list;
	struct intmap by_hash;
	struct stacks stacks;
	VEC(uint64_t) bytes; /* By stack: the most that it was seen to hold at once. */
	bool coarse; /* There are too many cells, so no further use gets an instruction or a bin. */
};

/* A zeroed struct needs this before its first use. */
void uses_reset(struct uses *uses);
void uses_free(struct uses *uses);

uint32_t uses_of_sample(struct uses *uses, const struct tasks *tasks, const struct process *process,
			const struct sample *sample);
/*
 * The id of a use whose stacks are in this table already. It is added if the list has fewer than
 * `room`; otherwise a new one gives 0.
 */
uint32_t uses_add(struct uses *uses, const struct object_use *use, size_t room);
/* The stack of the code that made an allocation or a touch. */
uint32_t uses_stack(struct uses *uses, const struct extent *extent);
