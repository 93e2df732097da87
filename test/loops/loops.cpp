// The loops in C++. Without optimisation, each reaches its data through calls.
#include "test/loops/loops.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <span>
#include <unordered_map>

static uint64_t seed = 1;

long loop_elements(void *buffer, long bytes)
{
	const std::span words(static_cast<const uint64_t *>(buffer), bytes / 8);
	const uint64_t mask = words.size() - 1;
	uint64_t at = seed;

	for (int i = 0; i < STEPS; i++)
		at = words[at & mask] + i;
	seed = at;
	return STEPS;
}

long loop_accumulate(void *buffer, long bytes)
{
	const std::span reals(static_cast<const double *>(buffer), bytes / 8);

	loop_result = std::accumulate(reals.begin(), reals.end(), 1.0, std::multiplies());
	return bytes / 8;
}

long loop_bisect(void *buffer, long bytes)
{
	const auto *words = static_cast<const uint64_t *>(buffer);
	const uint64_t count = bytes / 8;
	long steps = 0;

	for (; steps < STEPS; steps += __builtin_ctzl(count)) {
		seed = NEXT_RANDOM(seed);
		loop_result = *std::lower_bound(words, words + count, seed >> 30 & (count - 1));
	}
	return steps;
}

// It keeps a table of its own for each size, of about a quarter of that.
long loop_buckets(void *, long bytes)
{
	static std::map<long, std::unordered_map<long, long>> tables;
	auto &table = tables[bytes];
	const long count = bytes / 128;
	long sum = 0;

	for (long key = table.size(); key < count; key++)
		table[key] = key;
	for (int i = 0; i < STEPS; i++) {
		seed = NEXT_RANDOM(seed);
		sum += table.find(seed >> 30 & (count - 1))->second;
	}
	loop_result = sum;
	return STEPS;
}
