/*
 * usage: bench-allocate array | churn STEPS | hold | interrupts
 * Does a fixed amount of work, and prints the seconds of CPU time that it took: passes over an
 * array, allocations with so many steps of arithmetic between them, or objects that it keeps. Both
 * are 10 million. "interrupts" prints the seconds that those took from a loop of a fixed length.
 */
#include "common/util/alloc.h"
#include "common/util/clock.h"
#include "test/mgen/random.h"

#define ARRAY_WORDS ((size_t)32 << 20)
#define PASSES 60
#define KEPT 65536
#define ALLOCATIONS 10000000
#define SPIN_NS (300 * NS_PER_MS)
/* A shorter gap is the loop itself, and a longer one is another task. */
#define SHORTEST_INTERRUPT_NS 500
#define LONGEST_INTERRUPT_NS 100000

static volatile uint64_t sink;

static void pass_over_array(void)
{
	AUTO_FREE uint64_t *words = xreallocarray(NULL, ARRAY_WORDS, sizeof(*words));

	memset(words, 1, ARRAY_WORDS * sizeof(*words));
	for (int pass = 0; pass < PASSES; pass++)
		for (size_t i = 0; i < ARRAY_WORDS; i += 8)
			sink = words[i];
}

static uint64_t work(uint64_t random, uint64_t steps)
{
	while (steps--) {
		random = random_next(random);
		__asm__ volatile("" : "+r"(random));
	}
	return random;
}

/* Objects of 16 to 271 bytes, each of which takes the place of an old one. */
static void churn(uint64_t steps)
{
	static void *kept[KEPT];
	uint64_t random = 1;

	for (int i = 0; i < ALLOCATIONS; i++) {
		void **slot = &kept[((random = work(random, steps)) >> 32) % KEPT];

		free(*slot);
		*slot = xcheck(malloc(16 + (random >> 56)));
	}
}

static void hold(void)
{
	static void **list;

	for (int i = 0; i < ALLOCATIONS; i++) {
		void **node = xcheck(malloc(32));

		*node = list;
		list = node;
	}
	for (int pass = 0; pass < 20; pass++)
		for (void **node = list; node; node = *node)
			sink = (uintptr_t)node;
}

static uint64_t time_interrupts(void)
{
	uint64_t previous = clock_now(), lost = 0;

	for (uint64_t spun = 0; spun < SPIN_NS;) {
		const uint64_t gap = clock_now() - previous;

		previous += gap;
		if (gap < SHORTEST_INTERRUPT_NS)
			spun += gap;
		else if (gap < LONGEST_INTERRUPT_NS)
			lost += gap;
	}
	return lost;
}

static int print_seconds(uint64_t ns)
{
	printf("seconds %f\n", (double)ns / NS_PER_S);
	return 0;
}

int main(int argc, char **argv)
{
	const uint64_t start = clock_read(CLOCK_PROCESS_CPUTIME_ID);

	if (argc == 2 && strcmp(argv[1], "interrupts") == 0)
		return print_seconds(time_interrupts());
	if (argc == 2 && strcmp(argv[1], "array") == 0)
		pass_over_array();
	else if (argc == 2 && strcmp(argv[1], "hold") == 0)
		hold();
	else if (argc == 3 && strcmp(argv[1], "churn") == 0)
		churn(strtoull(argv[2], NULL, 10));
	else
		return 2;
	return print_seconds(clock_read(CLOCK_PROCESS_CPUTIME_ID) - start);
}
