/*
 * A service's floor is the remote share that is left if each page goes to its heaviest user, or the
 * threads to the pages. The kernel's memory stays where it is.
 */
#pragma once

#include "common/advice/analysis.h"

struct floor {
	struct estimate share;
	/* By how much the service is above it; and above what moving pages alone would leave. */
	struct estimate excess, excess_of_pages;
	/* The same, if the blocks of its heap stayed with one node. NAN unless its allocator may
	 * hand them on. */
	struct estimate excess_of_heap;
};

struct floor floor_of(const struct analysis *analysis);
