/*
 * What each instruction of a function reaches. DWARF says which registers hold typed pointers at
 * some points, and this follows them through the arithmetic and the loads between those.
 */
#pragma once

#include "common/symbols/lines.h"
#include "common/symbols/spans.h"
#include "common/symbols/variables.h"

struct flow_input {
	const struct step_reader *reader;
	VEC(struct step) steps; /* Ascending. */
	uint64_t entry;
	bool fixed;  /* The code is not position-independent, so a constant can be an address. */
	bool naming; /* The places are to have names. */
	struct lines *lines; /* Needed for that. */
	const struct variable_locations *locals, *globals;
	const struct spans *global_spans; /* The values are positions in `globals`. */
};

/* The position of the step that starts at an address, or SIZE_MAX. */
size_t flow_step_at(const struct flow_input *input, uint64_t address);
/*
 * Returns a place for each step, which has no type where that is not sure. The offset of one with
 * neither a type nor a stride is a constant address, or 0. The caller frees them.
 */
struct typed_place *flow_find_places(const struct flow_input *input);
