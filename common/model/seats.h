/*
 * Numbers the threads of one process, so that a thread which is started again for each phase gets
 * the number of the one that it replaces. Such a number is a seat. Seats rise in the order in which
 * their first threads were started. docs/objects.md has the method.
 */
#pragma once

#include "common/util/alloc.h"
#include "common/util/intmap.h"

/* The main thread has seat 0, and one whose start was not seen has its id. The others follow. */
#define FIRST_SEAT (UINT32_C(1) << 30)
#define NO_SEAT UINT32_MAX

/* One thread's life. */
struct stay {
	uint64_t serial, born, ended; /* The last is UINT64_MAX while it lives. */
	uint64_t samples;
	int tid;
	uint32_t seat;
	bool touched; /* It has placed a page. */
	bool leads;   /* With it the seats were begun again from the lowest. */
	bool settled; /* Its seat no longer changes. */
};

/* It starts zeroed. */
struct seats {
	VEC(struct stay) stays;
	struct intmap by_serial; /* Positions in `stays`. */
	struct intmap touchers;	 /* By thread id, the seats of those that have placed a page. */
	bool changed;		 /* Since the last seats_assign(). */
};

void seats_clear(struct seats *seats);
void seats_add(struct seats *seats, uint64_t serial, int tid, uint64_t born);
/* NULL if its start was not seen, or it ended long ago. It lasts until the next call of another. */
struct stay *seats_find(const struct seats *seats, uint64_t serial);
void seats_note_exit(struct seats *seats, uint64_t serial, uint64_t time);
/* `seat` is the one that the thread has had so far. */
void seats_note_touch(struct seats *seats, uint64_t serial, int tid, uint32_t seat);
/* Gives each stay its seat. Later threads can change those of earlier ones. */
void seats_assign(struct seats *seats);
/* After that, and once the seats have been read: keeps the list short. */
void seats_forget_oldest(struct seats *seats);
