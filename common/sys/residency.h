/* Which nodes a range of a process's memory lives on. It moves nothing, and faults nothing in. */
#pragma once

#include "common/sys/physmap.h"
#include "common/util/node_bytes.h"

/* The rest of a range that changes node too often to list. */
#define MIXED_NODES (-2)

struct page_run {
	uint64_t start, end;
	int node; /* An id; NO_NODE if it is not resident. */
};

struct residency {
	bool known;
	bool exact;		   /* Every page was asked for. */
	VEC(struct page_run) runs; /* Ascending; they cover the range. */
	struct node_bytes bytes;
};

/*
 * Asks for at most `most_pages` pages, spread over the range. It goes by address, so a huge page
 * counts at its own size; and in small batches, so the process's lock is never held for long.
 */
void residency_read(struct residency *residency, const char *root, int pid, uint64_t start,
		    uint64_t end, uint64_t most_pages, const struct physmap *physmap);
/*
 * A spread of pages can miss all that a sparse mapping holds. Where it found few, this takes the
 * bytes from numa_maps; or makes them unknown, if more than `most_bytes` would have to be walked.
 */
void residency_settle(struct residency *residency, const char *root, int pid, uint64_t most_pages,
		      uint64_t most_bytes);
void residency_free(struct residency *residency);
