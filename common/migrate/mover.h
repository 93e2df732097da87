/*
 * Carries out orders on one process. The kernel moves each page whole or not at all, so it can be
 * stopped anywhere. This is the only code that changes a watched process.
 */
#pragma once

#include "common/migrate/misplaced.h"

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
	int pid;
	int folder;  /* Its /proc/PID, which tells it from a later process with that pid. */
	bool halted; /* Any thread may set it, atomically, to end the work on the orders at hand. */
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
};

void mover_open(struct mover *mover, int pid);
void mover_close(struct mover *mover);
void move_budget_free(struct move_budget *budget);
/* Adds to `moves`. */
void mover_run(struct mover *mover, const struct orders *orders, struct move_budget *budget,
	       struct moves *moves);
