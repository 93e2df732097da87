/* Gives the snapshots of a history that --from, --to and --interval ask for. */
#pragma once

#include "common/app/options.h"
#include "common/history/history.h"

struct recall {
	struct history *history; /* NULL unless one is open. */
	struct period span;	 /* From --from, or the history's start, to --to or its end. */
	uint64_t step_ns;	 /* The least that one snapshot sums. */
	uint64_t next_ns;
};

/* The caller closes the history, even if it fails. */
int recall_open(struct recall *recall, const struct options *options, struct error *error);
/* Sets `snapshot`, which the caller releases; to NULL after the last. */
int recall_next(struct recall *recall, struct snapshot **snapshot, struct error *error);
