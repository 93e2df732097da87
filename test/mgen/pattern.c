/*
 * Ordinary compiled loops, for a real CPU. Each keeps its state in registers, so the only memory it
 * touches is the buffer it was given, and the time spent on a buffer is the truth for that mapping.
 */
#include "pattern.h"

#include <string.h>

#include "frame.h"
#include "random.h"

/* The work in one round. BLOCK divides half of the smallest buffer. */
enum {
	CHASE_HOPS = 512,
	RANDOM_ACCESSES = 8192,
	SEARCHES = 128,
	ALU_STEPS = 65536,
	BLOCK = 512 << 10,
	CACHE_LINE = 64,
};

/* Links every cache line into one cycle, in an order that no prefetcher follows. */
static void link_lines(const struct buffer *buffer)
{
	const size_t lines = buffer->size / CACHE_LINE;

	for (size_t line = 0; line < lines; line++) {
		void **link = (void **)(buffer->base + line * CACHE_LINE);

		*link = buffer->base + (random_next(line) & (lines - 1)) * CACHE_LINE;
	}
}

static void fill_ascending(const struct buffer *buffer)
{
	uint64_t *words = (uint64_t *)buffer->base;

	for (size_t i = 0; i < buffer->size / sizeof(*words); i++)
		words[i] = i;
}

/* Each load overwrites its own address register. */
static PROFILED void chase(struct pattern_cursor *cursor)
{
	void **link = (void **)(cursor->base + cursor->offset);

	KEEP_FRAME();
	for (int i = 0; i < CHASE_HOPS; i++)
		link = *link;
	cursor->offset = (char *)link - cursor->base;
}

static PROFILED void gather(struct pattern_cursor *cursor)
{
	const uint64_t *words = (const uint64_t *)cursor->base;
	const size_t count = cursor->size / sizeof(*words);
	uint64_t random = cursor->random;
	uint64_t sum = 0;

	KEEP_FRAME();
	for (int i = 0; i < RANDOM_ACCESSES; i++) {
		random = random_next(random);
		sum += words[random_below(random, count)];
	}
	cursor->random = random;
	cursor->result = sum;
}

static PROFILED void scatter(struct pattern_cursor *cursor)
{
	uint64_t *words = (uint64_t *)cursor->base;
	const size_t count = cursor->size / sizeof(*words);
	uint64_t random = cursor->random;

	KEEP_FRAME();
	for (int i = 0; i < RANDOM_ACCESSES; i++) {
		random = random_next(random);
		words[random_below(random, count)] = random;
	}
	cursor->random = random;
}

static PROFILED void search(struct pattern_cursor *cursor)
{
	const uint64_t *words = (const uint64_t *)cursor->base;
	const size_t count = cursor->size / sizeof(*words);
	uint64_t random = cursor->random;
	uint64_t sum = 0;

	KEEP_FRAME();
	for (int i = 0; i < SEARCHES; i++) {
		size_t low = 0;
		size_t high = count;

		random = random_next(random);
		while (low < high) {
			const size_t middle = (low + high) / 2;

			if (words[middle] < random_below(random, count))
				low = middle + 1;
			else
				high = middle;
		}
		sum += low;
	}
	cursor->random = random;
	cursor->result = sum;
}

static PROFILED void stream(struct pattern_cursor *cursor)
{
	const uint64_t *words = (const uint64_t *)(cursor->base + cursor->offset);
	uint64_t sum = 0;

	KEEP_FRAME();
	for (size_t i = 0; i < BLOCK / sizeof(*words); i++)
		sum += words[i];
	cursor->offset = (cursor->offset + BLOCK) % cursor->size;
	cursor->result = sum;
}

/* Copies a block to the same place in the buffer's other half. */
static PROFILED void copy(struct pattern_cursor *cursor)
{
	/* A length that the compiler cannot see makes it call libc, and not expand the copy. */
	const volatile size_t length = BLOCK;
	const size_t target = cursor->offset ^ (cursor->size / 2);

	memcpy(cursor->base + target, cursor->base + cursor->offset, length);
	cursor->offset = (cursor->offset + BLOCK) % cursor->size;
}

static PROFILED void alu(struct pattern_cursor *cursor)
{
	uint64_t random = cursor->random;

	KEEP_FRAME();
	for (int i = 0; i < ALU_STEPS; i++)
		random = random_next(random);
	cursor->random = random;
}

static const struct pattern patterns[] = {
	{ .name = "lab", .kind = PATTERN_LAB },
	{ .name = "chase", .kind = PATTERN_TIMED, .round = chase, .prepare = link_lines },
	{ .name = "gather", .kind = PATTERN_TIMED, .round = gather },
	{ .name = "scatter", .kind = PATTERN_TIMED, .round = scatter },
	{ .name = "search", .kind = PATTERN_TIMED, .round = search, .prepare = fill_ascending },
	{ .name = "stream", .kind = PATTERN_TIMED, .round = stream },
	{ .name = "memcpy", .kind = PATTERN_TIMED, .round = copy },
	{ .name = "alu", .kind = PATTERN_TIMED, .round = alu },
	{ .name = "sleep", .kind = PATTERN_SLEEP },
};

const struct pattern *pattern_find(const char *name)
{
	for (size_t i = 0; i < sizeof(patterns) / sizeof(patterns[0]); i++) {
		if (!strcmp(patterns[i].name, name))
			return &patterns[i];
	}
	return NULL;
}

struct pattern_cursor pattern_cursor(const struct buffer *buffer, uint64_t seed)
{
	const uint64_t random = random_next(random_next(seed));

	return (struct pattern_cursor){
		.base = buffer->base,
		.size = buffer->size,
		.offset = random_below(random, buffer->size / BLOCK) * BLOCK,
		.random = random,
	};
}
