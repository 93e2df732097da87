/*
 * Carries out orders on one process. The kernel moves each page whole or not at all, so it can be
 * stopped anywhere. This is the only code that moves a watched process's pages.
 */
#pragma once

#include "common/migrate/misplaced.h"
#include "common/migrate/undo_log.h"

/* How long the end of the program waits for a call that the kernel is slow over. */
#define MOVER_STOP_NS (2 * NS_PER_S)

struct migration_settings {
	bool dry_run;
	bool force;	 /* Also what a policy binds, and what other processes map. */
	bool interleave; /* Spread what several nodes use. */
	double bytes_per_s;
};

struct moves {
	uint64_t bytes[OUTCOMES];
	struct idset to; /* The nodes that took pages. */
	int error;	 /* The errno of the last failure, or 0. */
};

/* One thread at a time uses it. */
struct mover {
	struct identity process; /* The rest starts zeroed. */
	bool halted; /* Any thread may set it, atomically, to end the work on the orders at hand. */
	bool gone;   /* It was found to have exited, or to run another program. */
	struct address_space space;
	uint64_t renew_at;
	struct intmap pieces; /* When each was last moved, where to, and how often. */
};

/* The time and the room that all movers share. */
struct move_budget {
	const struct migration_settings *settings;
	const char *root; /* Of the sys/ that tells each node's room. */
	uint64_t until;	  /* No piece is begun after this. */
	uint64_t next_at; /* When the rate allows the next. */
	/* The room that is spoken for: by the next call, or by all that a dry run would have moved.
	 */
	struct node_bytes promised, promised_huge;
	struct move_scope scope;
	/* Shared pieces by identity, so that they count once: in this round, and in a dry run. */
	struct intmap left, pretended;

	struct undo_log *log; /* Each move is added to it first; NULL for taking moves back. */
	uint64_t step;
	/* Any thread may use these, atomically. */
	bool halted, unlimited; /* For all movers: they stop, or ignore the rate. */
	uint64_t moved_bytes;
};

void moves_add(struct moves *sum, const struct moves *more);

/* Renews `space` if that is due. Returns whether the process is still the same, and could be read.
 */
bool mover_read(struct mover *mover, struct moves *moves);
void mover_close(struct mover *mover);
void move_budget_free(struct move_budget *budget);
/* Adds to `moves`. */
void mover_run(struct mover *mover, const struct orders *orders, struct move_budget *budget,
	       struct moves *moves);
