/* Decides which of a process's memory should go where, and what first. */
#pragma once

#include "common/advice/partition.h"
#include "common/migrate/moved_runs.h"

struct order {
	uint64_t start, end;

	int node; /* An id; or NO_NODE, to spread it over `nodes`. */
	struct idset nodes;
	double urgency;		     /* Remote weight for each byte, at the least. */
	bool small_areas, contested; /* As in its part. */

	/* Both are borrowed, and may be NULL. */
	const struct idset *from; /* Pages on other nodes stay. */
	const struct moved_runs
		*history; /* Each page goes to its origin by this, whoever binds it. */
};

/* They overlap: a hot range comes early by itself, and later with what surrounds it. */
struct orders {
	VEC(struct order) list;
};

/*
 * For one part that has just had remote accesses, if a node owns it. With
 * `interleave`, a shared part that is mostly on one node is spread over its users.
 */
void orders_add_part(struct orders *orders, const struct part *part,
		     const struct topology *topology, bool interleave);
/* The most urgent first. */
void orders_sort(struct orders *orders);
void orders_free(struct orders *orders);
