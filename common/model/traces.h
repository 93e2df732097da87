/* The call chains that allocated or first touched memory. They outlast the intervals. */
#pragma once

#include "common/model/areas.h"
#include "common/util/intmap.h"

struct trace {
	uint64_t hash;
	uint64_t process;    /* The serial number of the one that ran it. */
	uint64_t live_bytes; /* That it has allocated there, and that have not been freed. */
	bool marked;
	uint32_t depth;
	struct frame frames[]; /* Their areas are pinned. */
};

/* A zeroed table is empty. */
struct traces {
	struct intmap by_hash;
	size_t swept_at; /* How many the last sweep left. */
};

/* numpy makes all arrays in one call chain, so each large one gets a trace of its own. */
bool traces_are_by_block(const char *module, uint64_t bytes);
/* NULL if the table is full, or the chain is not in the process's code. */
struct trace *traces_add(struct traces *traces, struct areas *areas, const struct space *space,
			 uint64_t process, const struct object_change *change);
bool traces_want_sweep(const struct traces *traces);
/* Frees those that are not marked, and unmarks the others. */
void traces_sweep(struct traces *traces, struct areas *areas);
