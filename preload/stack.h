/*
 * Excerpts of the stack, which numatop unwinds. No pointer that is found there is followed, and
 * nothing is read that is not known to be readable.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* In the first thread, as the program starts. */
void stack_init(void);
/* Where an excerpt ends that begins at this frame. */
const uintptr_t *stack_readable_end(const uintptr_t *frame);

/* Only addresses help to unwind. The rest is the program's own business, and stays there. */
static inline int stack_word_matters(uintptr_t word)
{
	return word >= (1 << 16) && word < (UINT64_C(1) << 47);
}
