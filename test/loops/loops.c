/* The loops in C. */
#include "test/loops/loops.h"

#include <nmmintrin.h>

#define ROW 32
#define PER_ROW 16

static uint64_t seed = 1;

__attribute__((target("sse4.2"))) long loop_crc(void *buffer, long bytes)
{
	const unsigned char *data = buffer;
	unsigned int crc = 0;

	for (long i = 0; i < bytes; i++)
		crc = _mm_crc32_u8(crc, data[i]);
	loop_result = crc;
	return bytes;
}

long loop_hash(void *buffer, long bytes)
{
	const uint32_t *words = buffer;
	uint64_t hash = 0;

	for (long i = 0; i < bytes / 4; i++)
		hash = (hash ^ words[i]) * 0x100000001b3;
	loop_result = (double)hash;
	return bytes / 4;
}

long loop_sum(void *buffer, long bytes)
{
	const double *reals = buffer;
	double sum = 0;

	for (long i = 0; i < bytes / 8; i++)
		sum += reals[i];
	loop_result = sum;
	return bytes / 8;
}

long loop_count(void *buffer, long bytes)
{
	const uint64_t *words = buffer;
	uint64_t sum = 0;

	for (long i = 0; i < bytes / 8; i++)
		sum += words[i];
	loop_result = (double)sum;
	return bytes / 8;
}

long loop_polynomial(void *buffer, long bytes)
{
	double *reals = buffer;

	for (long i = 0; i < bytes / 8; i++)
		reals[i] = 3 / (1 + reals[i] * (1 + reals[i]));
	return bytes / 8;
}

long loop_triad(void *buffer, long bytes)
{
	const long count = bytes / 24;
	double *restrict a = buffer;
	const double *restrict b = a + count, *restrict c = b + count;

	for (long i = 0; i < count; i++)
		a[i] = b[i] + 0.5 * c[i];
	return count;
}

long loop_fill(void *buffer, long bytes)
{
	long *words = buffer;

	for (long i = 0; i < bytes / 8; i++)
		words[i] = i;
	return bytes / 8;
}

long loop_stencil(void *buffer, long bytes)
{
	const long count = bytes / 16;
	double *restrict to = buffer;
	const double *restrict from = to + count;

	for (long i = ROW; i < count - ROW; i++)
		to[i] = 0.2 * (from[i] + from[i - 1] + from[i + 1] + from[i - ROW] + from[i + ROW]);
	return count - 2L * ROW;
}

long loop_gather(void *buffer, long bytes)
{
	const uint64_t *words = buffer, mask = (uint64_t)bytes / 8 - 1;
	uint64_t random = seed, sum = 0;

	for (int i = 0; i < STEPS; i++) {
		random = NEXT_RANDOM(random);
		sum += words[random >> 30 & mask];
	}
	seed = random;
	loop_result = (double)sum;
	return STEPS;
}

long loop_update(void *buffer, long bytes)
{
	uint64_t *words = buffer, random = seed;
	const uint64_t mask = (uint64_t)bytes / 8 - 1;

	for (int i = 0; i < STEPS; i++) {
		random = NEXT_RANDOM(random);
		words[random >> 30 & mask] = random;
	}
	seed = random;
	return STEPS;
}

/* The wait for each store shows at the locked instruction after it. */
long loop_tally(void *buffer, long bytes)
{
	static long stores;
	uint64_t *words = buffer, random = seed;
	const uint64_t mask = (uint64_t)bytes / 8 - 1;

	for (int i = 0; i < STEPS; i++) {
		random = NEXT_RANDOM(random);
		words[random >> 30 & mask] = random;
		__atomic_fetch_add(&stores, 1, __ATOMIC_RELAXED);
	}
	seed = random;
	return STEPS;
}

long loop_sparse(void *buffer, long bytes)
{
	const long count = bytes / 16;
	const double *values = buffer, *x = values + count / 2 * 3;
	const uint32_t *columns = (const void *)(values + count);

	for (long row = 0; row < count; row += PER_ROW) {
		const long end = row + PER_ROW - (columns[row] == UINT32_MAX);
		double sum = 0;

		for (long i = row; i < end; i++)
			sum += values[i] * x[columns[i]];
		loop_result = sum;
	}
	return count;
}

/* Open addressing, in a table of which a quarter counts as taken. */
long loop_probe(void *buffer, long bytes)
{
	const uint64_t *slots = buffer, mask = (uint64_t)bytes / 8 - 1;
	uint64_t key = seed, found = 0;

	for (int i = 0; i < STEPS; i++) {
		uint64_t at;

		key = NEXT_RANDOM(key);
		at = (key ^ key >> 29) * 0xbf58476d1ce4e5b9 >> 30 & mask;
		while (slots[at] % 4 == 0 && slots[at] != key)
			at = (at + 1) & mask;
		found += at;
	}
	seed = key;
	loop_result = (double)found;
	return STEPS;
}

long loop_tree(void *buffer, long bytes)
{
	long steps = 0;

	while (steps < STEPS && bytes) {
		const long key = (long)(seed = NEXT_RANDOM(seed));

		for (const struct tree_node *node = buffer; node && node->key != key; steps++)
			node = key < node->key ? node->left : node->right;
	}
	return steps;
}

/* Each of these two goes on where it stopped, which the buffer's second word remembers. */
long loop_chase(void *buffer, long bytes)
{
	void **start = buffer, **at = (uintptr_t)start[1] > (uintptr_t)bytes ? start[1] : start;

	for (int i = 0; i < STEPS; i++)
		at = *at;
	start[1] = at;
	return STEPS;
}

long loop_lookup(void *buffer, long bytes)
{
	long *next = buffer, at = next[1] % bytes / 8 * 8;

	for (int i = 0; i < STEPS; i++)
		at = next[at];
	next[1] = at;
	return STEPS;
}

/* Counts a stream's bytes in a small table. */
long loop_histogram(void *buffer, long bytes)
{
	static unsigned int counts[256];
	const unsigned char *data = buffer;

	for (long i = 0; i < bytes; i++)
		counts[data[i]]++;
	loop_result = counts[7];
	return bytes;
}

/* Goes down the columns of a matrix whose rows are 520 bytes long. */
long loop_columns(void *buffer, long bytes)
{
	const long width = 65, height = bytes / 8 / width;
	const double *reals = buffer;
	double sum = 0;

	for (long column = 0; column < width; column += 16)
		for (long row = 0; row < height; row++)
			sum += reals[row * width + column];
	loop_result = sum;
	return 5 * height;
}

/* A state machine on each byte, as in a lexer. */
long loop_parse(void *buffer, long bytes)
{
	const unsigned char *text = buffer;
	long number = 0, total = 0;

	for (long i = 0; i < bytes; i++) {
		if (text[i] >= '0' && text[i] <= '9') {
			number = number * 10 + text[i] - '0';
		} else if (number) {
			total += number;
			number = 0;
		}
	}
	loop_result = (double)total;
	return bytes;
}

/* Adler's checksum, whose sums are reduced now and then. */
long loop_checksum(void *buffer, long bytes)
{
	const unsigned char *data = buffer;
	uint32_t low = 1, high = 0;

	for (long block = 0; block < bytes; block += 4096) {
		for (long i = block; i < block + 4096; i++) {
			low += data[i];
			high += low;
		}
		low %= 65521;
		high %= 65521;
	}
	loop_result = high;
	return bytes;
}

/* Sets three bits of a Bloom filter for each key. */
long loop_bloom(void *buffer, long bytes)
{
	unsigned char *bits = buffer;
	const uint64_t mask = (uint64_t)bytes - 1;
	uint64_t key = seed;

	for (int i = 0; i < STEPS; i++) {
		key = NEXT_RANDOM(key);
		for (uint64_t k = 1; k <= 3; k++)
			bits[(key >> 32) * (2 * k + 1) & mask] |= 1U << (key >> 61);
	}
	seed = key;
	return STEPS;
}

/* Swaps the two ends of an array. */
long loop_reverse(void *buffer, long bytes)
{
	uint64_t *first = buffer, *last = first + bytes / 8 - 1;

	for (; first < last; first++, last--) {
		const uint64_t kept = *first;

		*first = *last;
		*last = kept;
	}
	return bytes / 16;
}
