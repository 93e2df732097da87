/* Which node has lately used which piece of each process's memory. Older samples fade. */
#pragma once

#include "common/model/snapshot.h"

#define VISITS_HALF_LIFE_S 10

/* The local or remote samples from one node to one piece, while it was on one node. */
struct visit {
	uint64_t process, area; /* Serial numbers. */
	uint64_t address;
	uint16_t place, mem_node; /* Indexes. */
	uint32_t fresh;		  /* Its samples in the latest snapshot. */
	double count, weight, square;
};

/* It starts zeroed, but for the first two members. */
struct visits {
	uint64_t piece_bytes;	/* A power of two. */
	bool pages;		/* Only remote samples, whose address is exact. */
	VEC(struct visit) list; /* By process, area, address and place. */
	uint64_t until_ns;
};

/* Does nothing with a snapshot that it has had. Past a cap, the faintest visits are forgotten. */
void visits_add(struct visits *visits, const struct snapshot *snapshot);
/* The same for one process of a snapshot, by its index. */
void visits_add_process(struct visits *visits, const struct snapshot *snapshot, size_t process);
void visits_free(struct visits *visits);

/* How many of the visits from `first` on are to the same area of the same process. */
size_t visits_of_area(const struct visits *visits, const struct visit *first);
