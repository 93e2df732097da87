/* Which node has lately used which piece of each process's memory. Older samples fade. */
#pragma once

#include "common/model/snapshot.h"

/* In place of an area's serial number: all of a process's small areas, each too small to judge. */
#define SMALL_AREAS UINT64_MAX

/* The local or remote samples from one node to one piece, while it was on one node. */
struct page_use {
	uint64_t process, area; /* Serial numbers. */
	uint64_t address;
	uint16_t place, mem_node;     /* Indexes. */
	uint32_t fresh;		      /* Its samples in the latest snapshot. */
	double count, weight, square; /* The last two are by cell_by_cost(). */
};

/* It starts zeroed, but for the first two members. */
struct page_usage {
	uint64_t piece_bytes;	   /* A power of two. */
	bool pages;		   /* Only remote samples, whose address is exact. */
	VEC(struct page_use) list; /* By process, area, address and place. */
	uint64_t until_ns;
};

/* Does nothing with a snapshot that it has had. Past a cap, the faintest uses are forgotten. */
void page_usage_add(struct page_usage *usage, const struct snapshot *snapshot);
/* Puts the list in order again, after uses have been appended to it. */
void page_usage_merge(struct page_usage *usage);
void page_usage_free(struct page_usage *usage);

/* A file or shared memory, which other processes may map too. */
bool mapping_is_common(const struct mapping *mapping);
/* Whether it counts among SMALL_AREAS, unless single pages are being followed. */
bool mapping_is_small(const struct mapping *mapping);
/* How many of the uses from `first` on are to the same area of the same process. */
size_t page_usage_of_area(const struct page_usage *usage, const struct page_use *first);
