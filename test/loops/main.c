/*
 * loops NAME CACHED_KIB LARGE_MIB: times the loop on the cached buffer, prints "ready", and runs it
 * on the large one until SIGTERM. Then it times the cached one again, and prints the share of the
 * large run's time that the cached one did not need, in percent; and the two times of a step, in
 * ns.
 */
#include "test/loops/loops.h"
#include "test/mgen/clock.h"

#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LINE_WORDS 8
/* Before the large run, and again after it. */
#define SLICES 10
#define SLICE_NS (10 * NS_PER_MS)

#define LIST_LOOP(name, contents) { #name, loop_##name, contents },
static const struct timed_loop {
	const char *name;
	loop_function *run;
	enum contents contents;
} loops[] = { EACH_LOOP(LIST_LOOP){ 0 } };

volatile double loop_result;
static volatile sig_atomic_t stopped;

static void stop(int number)
{
	stopped = number;
}

/* A permutation of a power of two that leaves a prefetcher nothing to learn. 0 stays. */
static size_t scatter(size_t index, size_t count)
{
	index = index * 0x9e3779b97f4a7c15 & (count - 1);
	index ^= index >> (__builtin_ctzl(count) + 1) / 2;
	return index * 0x2545f4914f6cdd1d & (count - 1);
}

/* The nodes are numbered by level, and their keys divide the range of a long evenly. */
static void plant(struct tree_node *nodes, size_t count)
{
	for (size_t number = 1; number < count; number++) {
		const int level = 63 - __builtin_clzl(number);
		struct tree_node *node = &nodes[scatter(number - 1, count)];

		node->key = (long)((2 * number + 1) << (63 - level) ^ 1UL << 63);
		node->left = 2 * number < count ? &nodes[scatter(2 * number - 1, count)] : NULL;
		node->right = node->left ? &nodes[scatter(2 * number, count)] : NULL;
	}
}

static void *prepare(enum contents contents, size_t bytes)
{
	uint64_t *words = aligned_alloc(4096, bytes), random = 1;
	const size_t count = bytes / sizeof(*words), lines = count / LINE_WORDS;

	if (!words)
		err(1, "%zu bytes", bytes);
	for (size_t i = 0; i < count; i++) {
		random = NEXT_RANDOM(random);
		if (contents == MATRIX && i >= count / 2 && i < count / 4 * 3)
			words[i] = (random ^ random >> 32) & (count / 4 - 1) * 0x100000001;
		else if (contents == REALS || contents == MATRIX)
			((double *)words)[i] = 1 + 1e-9 * (double)(i % 16);
		else
			words[i] = contents == RANDOM ? random ^ random >> 32 : i;
	}
	for (size_t i = 0; (contents == INDEXES || contents == LINKS) && i < lines; i++) {
		const size_t next = scatter((i + 1) % lines, lines) * LINE_WORDS;

		words[scatter(i, lines) * LINE_WORDS] =
			contents == LINKS ? (uintptr_t)&words[next] : next;
	}
	if (contents == TREE)
		plant((struct tree_node *)words, lines);
	return words;
}

/* The CPU time of a step. Without a length, it runs until it is stopped. */
static double time_steps(const struct timed_loop *loop, void *buffer, long bytes, int64_t length_ns)
{
	const int64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	double steps = 0;

	do
		for (double until = steps + STEPS; steps < until;)
			steps += (double)loop->run(buffer, bytes);
	while (length_ns ? clock_ns(CLOCK_THREAD_CPUTIME_ID) < start + length_ns : !stopped);
	return (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start) / steps;
}

static int compare_times(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
	const struct timed_loop *loop = loops;
	double cached[2 * SLICES], large;
	long small_bytes, large_bytes;
	void *small, *big;

	while (argc == 4 && loop->name && strcmp(loop->name, argv[1]) != 0)
		loop++;
	if (argc != 4 || !loop->name)
		errx(2, "usage: see the top of test/loops/main.c");
	small_bytes = strtol(argv[2], NULL, 10) << 10;
	large_bytes = strtol(argv[3], NULL, 10) << 20;
	small = prepare(loop->contents, (size_t)small_bytes);
	big = prepare(loop->contents, (size_t)large_bytes);
	signal(SIGTERM, stop);
	for (int i = 0; i < SLICES; i++)
		cached[i] = time_steps(loop, small, small_bytes, SLICE_NS);
	loop->run(big, large_bytes);
	puts("ready");
	fflush(stdout);
	large = time_steps(loop, big, large_bytes, 0);
	for (int i = SLICES; i < 2 * SLICES; i++)
		cached[i] = time_steps(loop, small, small_bytes, SLICE_NS);
	qsort(cached, 2 * (size_t)SLICES, sizeof(*cached), compare_times);
	printf("%.1f %.3f %.3f\n", large > cached[SLICES] ? 100 * (1 - cached[SLICES] / large) : 0,
	       cached[SLICES], large);
	free(small);
	free(big);
	return 0;
}
