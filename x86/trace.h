/* Finds the instruction that a tick waited for, and the paths through the code to it and from it.
 */
#pragma once

#include "x86/instruction.h"

/* The caller frees the list. */
struct code_path {
	VEC(struct insn) list; /* In the order in which they run. */
	size_t tick;	       /* So many had run when the tick fell. The others come after it. */
	size_t charged;	       /* The one that it waited for: the last to run, or the next. */
	/* If those after the tick lead back to it, the lowest address in that loop; else 0. */
	uint64_t loop;
};

/*
 * An interrupt lands after the stalled instruction has retired, so this charges the one before the
 * IP if that touches memory and can have been the last to run, and otherwise the one at the IP.
 * Returns false if there is no instruction there.
 */
bool trace_find(struct code_path *trace, const struct code *code);
