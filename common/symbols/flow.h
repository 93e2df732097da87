/*
 * What each instruction of a function reaches. DWARF says which registers hold typed pointers at
 * some points, and this follows them through the arithmetic and the loads between those.
 */
#pragma once

#include "common/symbols/spans.h"
#include "common/symbols/variables.h"

struct flow_input {
	const struct step_reader *reader;
	VEC(struct step) steps; /* Ascending. */
	uint64_t entry;
	bool fixed; /* The code is not position-independent, so a constant can be an address. */
	const struct variable_locations *locals, *globals;
	const struct spans *global_spans; /* The values are positions in `globals`. */
};

/* Returns a place for each step, which has no type where that is not sure. The caller frees them.
 */
struct typed_place *flow_find_places(const struct flow_input *input);
