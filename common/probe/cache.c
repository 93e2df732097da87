#include "common/probe/cache.h"

#include "common/util/clock.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>

#define LINE 64
#define FIRST_TRIED (1 << 20)
#define TIMED_AT_ONCE 8192
/* No memory is quicker, so this is an emulator. */
#define LEAST_MISS_NS 40
/* Shares of a miss's time: above any hit in the last cache, and where more tells nothing new. */
#define EDGE 0.45
#define HOPELESS 0.7

/*
 * The time of a load, once each line has had two turns in random order. Each load waits for the one
 * before, since the buffer holds zeroes that go into the next address.
 */
__attribute__((no_sanitize("address", "thread", "undefined"))) static double
time_loads(const volatile char *buffer, size_t size, double enough_ns)
{
	const size_t lines = size / LINE;
	size_t line = 0;
	double ns = 0;

	for (size_t at = 0; at < size; at += LINE)
		line += (size_t)buffer[at];
	for (size_t done = 0; done < 2 * lines && (ns < enough_ns || done < 2UL * TIMED_AT_ONCE);
	     done += TIMED_AT_ONCE) {
		const uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);

		for (int i = 0; i < TIMED_AT_ONCE; i++)
			line = (line * 1664525 + 1013904223 +
				(size_t)buffer[(line ^ line >> 7) * LINE]) &
			       (lines - 1);
		ns = (double)(clock_read(CLOCK_THREAD_CPUTIME_ID) - start) / TIMED_AT_ONCE;
	}
	return ns;
}

double cache_measure(double miss_ns)
{
	char *buffer = miss_ns < LEAST_MISS_NS
			       ? MAP_FAILED
			       : mmap(NULL, CACHE_MOST_TRIED, PROT_READ | PROT_WRITE,
				      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	double bytes = INFINITY, before = 0;

	if (buffer == MAP_FAILED)
		return NAN;
	for (size_t size = FIRST_TRIED; size <= CACHE_MOST_TRIED && isinf(bytes); size *= 2) {
		const double ns = time_loads(memset(buffer, 0, size), size, HOPELESS * miss_ns);

		if (ns > EDGE * miss_ns)
			bytes = (double)size * exp2((EDGE * miss_ns - ns) / (ns - before));
		before = ns;
	}
	munmap(buffer, CACHE_MOST_TRIED);
	return bytes;
}
