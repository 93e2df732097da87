/* The variables that a function's calls concern, by which the blocks that they allocate are named.
 */
#pragma once

#include "common/symbols/flow.h"
#include "common/symbols/lines.h"

struct call_site {
	uint64_t start, end; /* Of the instruction. */
	struct call_names names;
	uint64_t constant; /* Its first argument, if that is a fixed address; else 0. */
};

struct call_sites {
	VEC(struct call_site) list;
};

/* Appends those of a function, in order. `input` has its steps, and is changed. */
void calls_find(struct call_sites *sites, struct flow_input *input, struct lines *lines,
		Dwarf_Die function, struct arena *text);
