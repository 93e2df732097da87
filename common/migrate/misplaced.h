/* A process whose pages are to move: which of them are misplaced, and which of those have to stay.
 */
#pragma once

#include "common/migrate/orders.h"
#include "common/sys/constraints.h"
#include "common/sys/mappers.h"
#include "common/util/pagesize.h"

/* A huge page, where pages are of 4 KiB. */
#define PIECE_PAGES 512

static inline uint64_t piece_bytes(void)
{
	return PIECE_PAGES * page_bytes();
}

/* What became of the pages that were not where they should be. */
enum outcome {
	OUTCOME_MOVED,
	OUTCOME_FAILED,
	OUTCOME_NO_ROOM,
	OUTCOME_NO_POOL,   /* Of free huge pages. */
	OUTCOME_FORBIDDEN, /* By the cpuset. */
	OUTCOME_BOUND,
	OUTCOME_SHARED,
	OUTCOME_GIANT,
	OUTCOME_RESTING,   /* It was moved elsewhere too lately. */
	OUTCOME_STUCK,	   /* It failed too lately. */
	OUTCOME_HIDDEN,	   /* It is resident, but the kernel does not say where. */
	OUTCOME_FOREIGN,   /* It was to go back, but someone else has moved it since. */
	OUTCOME_UNREACHED, /* It was to go back, but no process has it in its page table. */
	OUTCOMES
};

/* The pages of one order within one aligned range of PIECE_PAGES. */
struct piece {
	const struct order *order;
	uint64_t start, end;

	/* Those that may move. */
	void *pages[PIECE_PAGES];
	int sources[PIECE_PAGES], targets[PIECE_PAGES];
	size_t count;
	bool shared; /* Other processes map some of them. */
	bool huge;   /* They are from a pool. */

	uint64_t left[OUTCOMES]; /* The bytes of those that have to stay. */
	uint64_t identity; /* If any are shared, the same in all that map them; otherwise 0. */
};

/* As of its last reading. A zeroed one has not been read. */
struct address_space {
	struct constraints *constraints; /* NULL if it could not be read; else the rest holds. */
	struct maps maps;
	uint64_t stack;
	int pagemap;
};

/* Who else has a say in what moves. */
struct move_scope {
	struct numbers inside; /* The pids whose pages may move, ascending. */
	uint64_t listed_at;    /* No later than when that was so. */
	struct outsiders outsiders;
	uint64_t renew_at;
};

void address_space_read(struct address_space *space, int pid);
void address_space_free(struct address_space *space);
/*
 * Fills in the piece. With `force`, neither a policy nor another process keeps a page. Returns 0 or
 * a negative errno.
 */
int misplaced_find(const struct address_space *space, struct piece *piece, struct move_scope *scope,
		   bool force);
