/*
 * Divides a mapping into the parts that each node uses. A heap gets far less than a sample for each
 * page, so a part is as large as the samples allow, and takes in the unsampled pages around them.
 */
#pragma once

#include "common/advice/page_usage.h"

/* As many as Linux can have. */
#define PART_NODES 1024

enum ownership {
	PART_UNDECIDED,
	PART_OWNED,  /* One node surely makes most of its accesses. */
	PART_SHARED, /* None does. */
};

struct part {
	uint64_t start, end;
	const struct page_use *uses;
	size_t count;
	enum ownership ownership;
	int user;			 /* The index of the node that uses it most. */
	uint64_t users[PART_NODES / 64]; /* A bit for the index of each that uses it much. */
	/* A relative by a fork, which may still share its pages, uses them from another node. */
	bool contested;
};

struct parts {
	VEC(struct part) list;
};

/*
 * Appends the parts of each sampled area that is in the snapshot, one process after another. The
 * uses are of pieces the size of a huge page. A file or shared memory is divided once, by the
 * samples of all the processes that map it.
 */
void partition(struct parts *parts, const struct page_usage *usage,
	       const struct snapshot *snapshot);
/* Whether so large a share of so many samples makes an owner. */
bool partition_is_sure(double share, double count);
/* The ids of its owner, or if it is shared of its main users, if they have memory. */
struct idset part_destinations(const struct part *part, const struct topology *topology);
