/*
 * How much of the last-level cache can really be used. A virtual machine is told of its host's
 * whole cache, of which its neighbours can leave it a tenth.
 */
#pragma once

/* No more is tried, so that it takes little time and memory, and evicts little. */
#define CACHE_MOST_TRIED (16 << 20)

/*
 * The size in bytes at which random loads from where the caller runs begin to miss. `miss_ns` is
 * what a miss takes. It is INFINITY if they never do, and NAN if it cannot be told.
 */
double cache_measure(double miss_ns);
