/* Loops whose stalls are known, since they time themselves on a cached buffer and on a large one.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* What the buffer holds when a loop first gets it. */
enum contents {
	REALS,	 /* Doubles near 1. */
	RANDOM,	 /* Random words. */
	INDEXES, /* In the first word of each 64 bytes, the index of the next, in one random cycle.
		  */
	LINKS,	 /* The same as pointers. */
	SORTED,	 /* Rising words. */
	TREE,	 /* A balanced search tree of struct tree_node, scattered, with its root first. */
	MATRIX,	 /* Doubles, then 32-bit indexes into the last quarter, which has doubles too. */
};

struct tree_node {
	long key;
	struct tree_node *left, *right;
	long padding[5];
};

/* Works for a few milliseconds, or once through the buffer. Returns how many steps that was. */
typedef long loop_function(void *buffer, long bytes);

#define NEXT_RANDOM(state) ((state)*6364136223846793005U + 1442695040888963407U)
/* Of a loop that picks its data at random. */
#define STEPS 200000

/* Those of loops.c, loops.cpp and loops.f90. */
#define EACH_LOOP(LOOP)         \
	LOOP(crc, RANDOM)       \
	LOOP(hash, RANDOM)      \
	LOOP(sum, REALS)        \
	LOOP(count, RANDOM)     \
	LOOP(polynomial, REALS) \
	LOOP(triad, REALS)      \
	LOOP(fill, REALS)       \
	LOOP(stencil, REALS)    \
	LOOP(gather, RANDOM)    \
	LOOP(update, RANDOM)    \
	LOOP(tally, RANDOM)     \
	LOOP(sparse, MATRIX)    \
	LOOP(probe, RANDOM)     \
	LOOP(tree, TREE)        \
	LOOP(chase, LINKS)      \
	LOOP(lookup, INDEXES)   \
	LOOP(elements, RANDOM)  \
	LOOP(accumulate, REALS) \
	LOOP(bisect, SORTED)    \
	LOOP(buckets, RANDOM)   \
	LOOP(products, REALS)   \
	LOOP(axpy, REALS)       \
	LOOP(relax, REALS)      \
	LOOP(indirect, MATRIX)  \
	LOOP(histogram, RANDOM) \
	LOOP(columns, REALS)    \
	LOOP(parse, RANDOM)     \
	LOOP(particles, REALS)  \
	LOOP(heap, RANDOM)      \
	LOOP(maximum, REALS)    \
	LOOP(matvec, REALS)     \
	LOOP(smooth, REALS)     \
	LOOP(checksum, RANDOM)  \
	LOOP(bloom, RANDOM)     \
	LOOP(reverse, RANDOM)   \
	LOOP(prefix, RANDOM)    \
	LOOP(records, RANDOM) LOOP(distance, REALS) LOOP(roots, REALS) LOOP(wave, REALS)

#ifdef __cplusplus
extern "C" {
#endif
#define DECLARE_LOOP(name, contents) loop_function loop_##name;
EACH_LOOP(DECLARE_LOOP)
/* Results go here, so that the compiler keeps the work. */
extern volatile double loop_result;
#ifdef __cplusplus
}
#endif
