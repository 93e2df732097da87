/* Random numbers that live in one register: Knuth's 64-bit linear congruential generator. */
#ifndef MGEN_RANDOM_H
#define MGEN_RANDOM_H

#include <stdint.h>

/* Taken modulo any power of two, the sequence visits every value once before it repeats. */
static inline uint64_t random_next(uint64_t state)
{
	return state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
}

/* A number below @limit, a power of two. It avoids the low bits, whose period is short. */
static inline uint64_t random_below(uint64_t state, uint64_t limit)
{
	return (state >> 30) & (limit - 1);
}

#endif
