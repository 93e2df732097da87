/*
 * tool-hotcold chase|gather|stream together|scattered HOT_KIB COLD_PERCENT THREADS SECONDS
 *
 * A load that times its own stalls. It spends the given share of its time on all of 512 MiB, and
 * the rest on a hot set inside that mapping. After "ready" and the work, it prints "cold_pct X",
 * the share of its CPU time that it spent on cold data, and "extra_pct X", that less what the same
 * steps take in the first-level cache.
 */
#include "test/mgen/clock.h"
#include "test/mgen/random.h"

#include <err.h>
#include <math.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096, LINE = 64, LINES_PER_PAGE = PAGE / LINE, COLD_PAGES = 1 << 17 };
enum { STEPS = 1024, MOST_HOT_PAGES = 4096, MOST_THREADS = 8, CACHED_SLICES = 5 };

/* A power of two of pages: all of the mapping, or those in `pages`. */
struct page_set {
	char *base;
	char **pages;
	uint64_t count;
	size_t link; /* Where in each line its chain of pointers is. */
};

struct walker {
	const struct page_set *set;
	uint64_t state, sum;
	void *at;
};

typedef void walk(struct walker *walker);

static char *line_at(const struct page_set *set, uint64_t line)
{
	return set->pages ? set->pages[line / LINES_PER_PAGE] + line % LINES_PER_PAGE * LINE
			  : set->base + line * LINE;
}

static void chase(struct walker *walker)
{
	void *at = walker->at;

	for (int i = 0; i < STEPS; i++)
		at = *(void **)at;
	walker->at = at;
}

/* One loop for each kind of set, so that the cold one loads nothing else. */
static void gather(struct walker *walker)
{
	const struct page_set set = *walker->set;
	uint64_t state = walker->state, sum = 0;

	for (int i = 0; !set.pages && i < STEPS; i++) {
		state = random_next(state);
		sum += *(uint64_t *)(set.base + (state >> 32 & (set.count * PAGE - LINE)));
	}
	for (int i = 0; set.pages && i < STEPS; i++) {
		state = random_next(state);
		sum += *(uint64_t *)line_at(&set, state >> 32 & (set.count * LINES_PER_PAGE - 1));
	}
	walker->state = state;
	walker->sum += sum;
}

static void stream(struct walker *walker)
{
	for (int page = 0; page < STEPS / LINES_PER_PAGE; page++) {
		const char *start =
			line_at(walker->set, walker->state++ % walker->set->count * LINES_PER_PAGE);
		uint64_t sum = 0;

		for (const char *at = start; at < start + PAGE; at += LINE)
			sum += *(const volatile uint64_t *)at;
		walker->sum += sum;
	}
}

/* A full-period generator visits every line once. */
static void link_lines(const struct page_set *set)
{
	const uint64_t lines = set->count * LINES_PER_PAGE;

	for (uint64_t line = 0; line < lines; line++)
		*(void **)(line_at(set, line) + set->link) =
			line_at(set, random_next(line) & (lines - 1)) + set->link;
}

struct hotcold {
	walk *walk;
	struct page_set hot, cold, tiny;
	int cold_pct;
	int64_t end;
};

struct hotcold_thread {
	pthread_t id;
	const struct hotcold *load;
	uint64_t seed;
	double run_ns, cold_ns, extra_ns;
};

static struct walker walker_on(const struct page_set *set, uint64_t seed)
{
	const uint64_t state = random_next(random_next(seed)) >> 16;

	return (struct walker){
		set, state, .at = line_at(set, state % (set->count * LINES_PER_PAGE)) + set->link
	};
}

/* From 0.5 to 2.6 ms, so that slices cannot beat against a timer. Returns the CPU time. */
static double run_slice(walk *steps, struct walker *walker, uint64_t random, double *rounds)
{
	const int64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	const int64_t end = clock_ns(CLOCK_MONOTONIC) + 500000 + (int64_t)(random >> 43);

	do {
		for (int i = 0; i < 4; i++)
			steps(walker);
		*rounds += 4;
	} while (clock_ns(CLOCK_MONOTONIC) < end);
	return (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start);
}

/* What a round takes in the first-level cache: the least, since a disturbance only adds. */
static double time_cached_round(const struct hotcold *load)
{
	struct walker tiny = walker_on(&load->tiny, 0);
	double least = INFINITY;

	for (int i = 0; i < CACHED_SLICES; i++) {
		double rounds = 0;
		const double ns = run_slice(load->walk, &tiny, UINT64_MAX, &rounds);

		least = ns / rounds < least ? ns / rounds : least;
	}
	return least;
}

static void *work(void *context)
{
	struct hotcold_thread *thread = context;
	const struct hotcold *load = thread->load;
	struct walker hot = walker_on(&load->hot, thread->seed),
		      cold = walker_on(&load->cold, thread->seed);
	double hot_ns = 0, cold_ns = 0, hot_rounds = 0, cold_rounds = 0;
	const double cached_ns = time_cached_round(load);

	for (uint64_t random = thread->seed; clock_ns(CLOCK_MONOTONIC) < load->end;) {
		random = random_next(random);
		if (100 * cold_ns < load->cold_pct * (cold_ns + hot_ns + 1))
			cold_ns += run_slice(load->walk, &cold, random, &cold_rounds);
		else
			hot_ns += run_slice(load->walk, &hot, random, &hot_rounds);
	}
	thread->run_ns = hot_ns + cold_ns;
	thread->cold_ns = cold_ns;
	thread->extra_ns = cold_ns - cold_rounds * cached_ns;
	return NULL;
}

static void lay_out(struct hotcold *load, uint64_t hot_pages, bool scattered)
{
	static char *pages[MOST_HOT_PAGES];
	const size_t size = (size_t)COLD_PAGES * PAGE;
	const uint64_t spacing = COLD_PAGES / hot_pages;
	char *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (base == MAP_FAILED)
		err(1, "mmap");
	/* Otherwise the hot set's time would go to page walks, which wait for memory too. */
	madvise(base, size, MADV_HUGEPAGE);
	memset(base, 1, size);
	for (uint64_t i = 0, random = 1; i < hot_pages; i++) {
		random = random_next(random);
		pages[i] = base +
			   PAGE * (scattered ? i * spacing + (random >> 32) % spacing : 777 + i);
	}
	load->cold = (struct page_set){ base, NULL, COLD_PAGES, 0 };
	load->hot = (struct page_set){ base, pages, hot_pages, 8 };
	load->tiny = (struct page_set){ base, NULL, 2, 16 };
	if (load->walk == chase)
		link_lines(&load->cold);
	link_lines(&load->hot);
	link_lines(&load->tiny);
}

static long number(const char *text, long least, long most)
{
	const long value = strtol(text, NULL, 10);

	if (value < least || value > most)
		errx(2, "%s is not from %ld to %ld", text, least, most);
	return value;
}

int main(int argc, char **argv)
{
	struct hotcold_thread threads[MOST_THREADS];
	double run_ns = 0, cold_ns = 0, extra_ns = 0;
	struct hotcold load = { stream };
	long count;

	if (argc != 7)
		errx(2, "usage: see the top of hotcold.c");
	if (strcmp(argv[1], "stream") != 0)
		load.walk = strcmp(argv[1], "chase") == 0 ? chase : gather;
	load.cold_pct = (int)number(argv[4], 0, 100);
	count = number(argv[5], 1, MOST_THREADS);
	lay_out(&load, (uint64_t)number(argv[3], 4, 4L * MOST_HOT_PAGES) / 4,
		strcmp(argv[2], "scattered") == 0);
	puts("ready");
	fflush(stdout);
	load.end = clock_ns(CLOCK_MONOTONIC) + number(argv[6], 1, 3600) * NS_PER_S;
	for (long i = 0; i < count; i++) {
		threads[i] = (struct hotcold_thread){ .load = &load, .seed = (uint64_t)i + 1 };
		if (pthread_create(&threads[i].id, NULL, work, &threads[i]))
			errx(1, "cannot start a thread");
	}
	for (long i = 0; i < count; i++) {
		pthread_join(threads[i].id, NULL);
		run_ns += threads[i].run_ns;
		cold_ns += threads[i].cold_ns;
		extra_ns += threads[i].extra_ns;
	}
	printf("cold_pct %.1f\nextra_pct %.1f\n", 100 * cold_ns / run_ns, 100 * extra_ns / run_ns);
	return 0;
}
