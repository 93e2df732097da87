/*
 * tool-placed: a load whose pages start on one node, with no policy that keeps them there.
 *
 *	-m MIB		the size of its buffer (128)
 *	-f NODE		where the pages are put; without it, wherever its policy says
 *	-H		use transparent huge pages
 *	-c NODE		start a thread on this node; may be repeated, or left out
 *	-k PATTERN	all	each thread reads the whole buffer at random (the default)
 *			parts	each reads a part of its own
 *			tenth	nine rounds in ten read the buffer's seventh tenth
 *			cached	each reads its first 256 KiB
 *			kernel	each has the kernel read a file of that size, in page cache on -f
 *			false	each adds to a counter of its own, and they are in one cache line
 *			padded	the same, with each counter in a line of its own
 *			true	each adds to the same counter
 *
 * Prints "pid N", "buffer 0xSTART" and "ready". On SIGUSR1 it prints "placement", and for
 * each tenth of the buffer the percentage that is on node 0. On SIGTERM it prints "checksum
 * right" or "checksum wrong": the threads keep writing to the buffer, and count what they add.
 */
#include "test/mgen/frame.h"
#include "test/mgen/random.h"

#include <err.h>
#include <numa.h>
#include <numaif.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define PAGE 4096
#define LINE_WORDS 8
#define MOST_THREADS 8
#define STEPS 2000
#define PROBES 100

struct load {
	const char *pattern;
	uint64_t *words;
	size_t count;
	int file, threads;
	bool stopping;
};

struct load_thread {
	struct load *load;
	pthread_t id;
	int node;
	size_t index;
	uint64_t added;
};

/* QEMU takes interrupts only at branch targets, so the access to be sampled comes first. */
static PROFILED void read_range(const uint64_t *words, size_t count, uint64_t *random)
{
	uint64_t at = 0, steps = STEPS;

	KEEP_FRAME();
	__asm__ volatile(".p2align 6\n"
			 "1: mov (%[words],%[at],8), %%rax\n"
			 "imul %[factor], %[random]; inc %[random]\n"
			 "mov %[random], %%rax; mul %[count]\n"
			 "dec %[steps]; jnz 1b"
			 : [at] "+&d"(at), [random] "+&r"(*random), [steps] "+&r"(steps)
			 : [words] "r"(words), [count] "r"(count),
			   [factor] "r"(UINT64_C(6364136223846793005))
			 : "rax", "cc", "memory");
}

static PROFILED void count_up(uint64_t *counter)
{
	uint64_t steps = STEPS;

	KEEP_FRAME();
	__asm__ volatile(".p2align 6\n1: lock incq (%[counter]); dec %[steps]; jnz 1b"
			 : [steps] "+&r"(steps)
			 : [counter] "r"(counter)
			 : "cc", "memory");
}

static bool is(const struct load *load, const char *pattern)
{
	return strcmp(load->pattern, pattern) == 0;
}

static void do_round(struct load_thread *thread, uint64_t round, uint64_t *random)
{
	const struct load *load = thread->load;
	const size_t part = load->count / (size_t)load->threads;
	char page[PAGE];

	if (is(load, "false") || is(load, "padded") || is(load, "true")) {
		count_up(load->words +
			 thread->index * (is(load, "padded") ? LINE_WORDS : is(load, "false")));
		thread->added += STEPS;
	} else if (is(load, "kernel")) {
		if (pread(load->file, page, sizeof(page),
			  (off_t)(round * PAGE % (load->count * 8))) < 0)
			err(1, "pread");
	} else if (is(load, "parts")) {
		read_range(load->words + thread->index * part, part, random);
	} else if (is(load, "tenth") && round % 10) {
		read_range(load->words + load->count / 10 * 6, load->count / 10, random);
	} else if (is(load, "cached")) {
		read_range(load->words, MIB / 4 / 8, random);
	} else {
		read_range(load->words, load->count, random);
		__atomic_add_fetch(&load->words[(*random >> 20) % load->count], 1,
				   __ATOMIC_RELAXED);
		thread->added++;
	}
}

static void *work(void *context)
{
	struct load_thread *thread = context;
	uint64_t random = random_next(thread->index);

	for (uint64_t round = 0; !__atomic_load_n(&thread->load->stopping, __ATOMIC_RELAXED);
	     round++)
		do_round(thread, round, &random);
	return NULL;
}

static void fill(struct load *load, size_t bytes, int node, bool huge)
{
	const unsigned long nodes = 1UL << (node & 63);
	char *area = mmap(NULL, bytes + 4 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	load->words = (uint64_t *)(area + 2 * MIB - (uintptr_t)area % (2 * MIB));
	load->count = bytes / 8;
	if (area == MAP_FAILED || mprotect(load->words, bytes, PROT_READ | PROT_WRITE) ||
	    (node >= 0 && set_mempolicy(MPOL_BIND, &nodes, 64)))
		err(1, "cannot place the buffer");
	madvise(load->words, bytes, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	for (size_t i = 0; i < load->count; i += PAGE / 8)
		load->words[i] = i;
	load->file = memfd_create("placed", 0);
	if (is(load, "kernel") && write(load->file, load->words, bytes) != (ssize_t)bytes)
		err(1, "cannot write the file");
	if (node >= 0)
		set_mempolicy(MPOL_DEFAULT, NULL, 0);
}

static void print_placement(const struct load *load)
{
	fputs("placement", stdout);
	for (size_t tenth = 0; tenth < 10; tenth++) {
		void *pages[PROBES];
		int nodes[PROBES], on_first = 0;

		for (size_t i = 0; i < PROBES; i++)
			pages[i] = &load->words[(tenth * PROBES + i) * (load->count / 10 / PROBES)];
		if (move_pages(0, PROBES, pages, NULL, nodes, 0))
			err(1, "move_pages");
		for (size_t i = 0; i < PROBES; i++)
			on_first += nodes[i] == 0;
		printf(" %d", on_first);
	}
	putchar('\n');
}

static bool checksum_is_right(const struct load *load, uint64_t added)
{
	for (size_t i = 0; i < load->count; i++)
		added -= load->words[i] - (i % (PAGE / 8) ? 0 : i);
	return !added;
}

static void run(struct load *load, struct load_thread *threads)
{
	uint64_t added = 0;
	sigset_t signals;
	int number;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGUSR1);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	for (struct load_thread *thread = threads; thread < threads + load->threads; thread++)
		if (numa_run_on_node(thread->node) ||
		    pthread_create(&thread->id, NULL, work, thread))
			errx(1, "cannot start a thread on node %d", thread->node);
	printf("pid %d\nbuffer %p\nready\n", getpid(), (void *)load->words);
	while (fflush(stdout) == 0 && sigwait(&signals, &number) == 0 && number == SIGUSR1)
		print_placement(load);
	__atomic_store_n(&load->stopping, true, __ATOMIC_RELAXED);
	for (struct load_thread *thread = threads; thread < threads + load->threads; thread++) {
		pthread_join(thread->id, NULL);
		added += thread->added;
	}
	printf("checksum %s\n", checksum_is_right(load, added) ? "right" : "wrong");
}

int main(int argc, char **argv)
{
	struct load_thread threads[MOST_THREADS] = { 0 };
	struct load load = { .pattern = "all" };
	size_t mib = 128;
	bool huge = false;
	int node = -1;

	for (int option; (option = getopt(argc, argv, "m:f:Hc:k:")) != -1;) {
		if (option == 'm')
			mib = strtoul(optarg, NULL, 10);
		else if (option == 'f')
			node = (int)strtol(optarg, NULL, 10);
		else if (option == 'H')
			huge = true;
		else if (option == 'k')
			load.pattern = optarg;
		else if (option == 'c' && load.threads < MOST_THREADS)
			threads[load.threads] =
				(struct load_thread){ &load, .node = (int)strtol(optarg, NULL, 10),
						      .index = (size_t)load.threads };
		else
			return 2;
		load.threads += option == 'c';
	}
	fill(&load, mib * MIB, node, huge);
	run(&load, threads);
	return 0;
}
