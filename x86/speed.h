/* How long an iteration of a loop takes on this processor, if all its data is in the first cache.
 */
#pragma once

#include "x86/instruction.h"

/* Times a few kinds of instruction, which takes about 5 ms. */
void speed_measure(struct core_speeds *speeds);
/*
 * The longer of its longest chain from one iteration to the next, and of the time that its
 * instructions need to get through the core. Each branch adds a little.
 * `words` is beside the instructions: for one that uses the same memory in each iteration, a number
 * that tells which memory; or else 0.
 */
struct loop_cost speed_of_loop(const struct core_speeds *speeds, const struct insn *insns,
			       const term_id *words, size_t count);
