// The loops in C++. Without optimisation, each reaches its data through calls.
#include "test/loops/loops.h"

#include <algorithm>
#include <array>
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

long loop_particles(void *buffer, long bytes)
{
	struct particle {
		double position[3], velocity[3], mass, energy;
	};
	const std::span particles(static_cast<particle *>(buffer), bytes / sizeof(particle));

	for (auto &each : particles) {
		for (int axis = 0; axis < 3; axis++)
			each.position[axis] += 1e-9 * each.velocity[axis];
		each.energy = each.mass * each.velocity[0] * each.velocity[0];
	}
	return particles.size();
}

// Sinks from the root of an implicit binary heap to a leaf, by a path that the data and a key
// choose.
long loop_heap(void *buffer, long bytes)
{
	const auto *words = static_cast<const uint64_t *>(buffer);
	long steps = 0;

	while (steps < STEPS) {
		uint64_t key = seed = NEXT_RANDOM(seed);

		for (long at = 1; at < bytes / 8; steps++, key <<= 1)
			loop_result = at = 2 * at + ((words[at] ^ key) >> 63);
	}
	return steps;
}

long loop_maximum(void *buffer, long bytes)
{
	const auto *reals = static_cast<const double *>(buffer);

	loop_result = *std::max_element(reals, reals + bytes / 8);
	return bytes / 8;
}

long loop_prefix(void *buffer, long bytes)
{
	auto *words = static_cast<uint64_t *>(buffer);

	std::partial_sum(words, words + bytes / 8, words);
	return bytes / 8;
}

// Adds up whole records of 128 bytes, which it picks at random.
long loop_records(void *buffer, long bytes)
{
	const std::span records(static_cast<const std::array<uint64_t, 16> *>(buffer), bytes / 128);
	uint64_t sum = 0;

	for (int i = 0; i < STEPS; i++) {
		seed = NEXT_RANDOM(seed);
		for (const uint64_t field : records[seed >> 30 & (records.size() - 1)])
			sum += field;
	}
	loop_result = sum;
	return STEPS;
}

long loop_distance(void *buffer, long bytes)
{
	const auto *a = static_cast<const double *>(buffer), *b = a + bytes / 16;

	loop_result = std::inner_product(a, b, b, 0.0, std::plus(),
					 [](double x, double y) { return (x - y) * (x - y); });
	return bytes / 16;
}
