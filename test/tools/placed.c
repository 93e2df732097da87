/*
 * tool-placed: a load whose pages start on one node, with no policy that keeps them there.
 *
 *	-m MIB		the size of its buffer (128)
 *	-f NODE		where the pages are put; without it, wherever its policy says
 *	-H		use transparent huge pages
 *	-l LAYOUT	sparse	the buffer is an island in 1 TiB, of which a child shares a page
 *			small	it is many mappings of 8 KiB
 *			low	mbind() keeps it on -f, below the program, as a JVM's heap can be
 *			policy	each thread but the first binds its own memory to -f
 *			pinned	the kernel holds on to its pages, as it does for a driver
 *			anchored	the same, but only to one MiB in the middle
 *			pool	it is from the pool of huge pages
 *			family	it is shared memory, and the threads are processes
 *			window	the same, from the pool of huge pages
 *			file	it is a mapping of the file "placed.data"
 *			leaderless	the first thread exits
 *	-c NODE		start a thread on this node, or with -1 unpinned; may be repeated
 *	-k PATTERN	all	each thread reads the whole buffer at random (the default)
 *			parts	each reads a part of its own
 *			read	as all, but nothing is written
 *			stripes	each reads stripes of 256 KiB, which without -f it also touches
 *first blocks	each reads blocks from malloc(), and keeps replacing them table	the same, but each
 *reads the buffer in place of its blocks tenth	nine rounds in ten read the buffer's seventh tenth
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
#include <fcntl.h>
#include <numa.h>
#include <numaif.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define PAGE 4096
#define SMALL_BYTES ((size_t)2 * PAGE)
#define LINE_WORDS 8
#define MOST_THREADS 8
#define STEPS 2000
#define STRIPE_WORDS (MIB / 4 / 8)
#define BLOCK_WORDS (MIB / 16 / 8)
#define REPLACED 16
#define PROBES 100

struct load {
	const char *pattern, *layout;
	uint64_t *words;
	size_t count;
	int file, threads, node;
	bool stopping;
};

/* Each has a cache line to itself, or the threads' own totals would be falsely shared. */
struct load_thread {
	_Alignas(LINE_WORDS * sizeof(uint64_t)) struct load *load;
	pthread_t id;
	int node;
	size_t index;
	uint64_t added;
	uint64_t **blocks;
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

static bool has_layout(const struct load *load, const char *layout)
{
	return strcmp(load->layout, layout) == 0;
}

static bool forks(const struct load *load)
{
	return has_layout(load, "family") || has_layout(load, "window");
}

static void touch(uint64_t *words, size_t from, size_t count)
{
	for (size_t i = from; i < from + count; i += PAGE / 8)
		words[i] = i;
}

static size_t stripe_at(const struct load_thread *thread, size_t number)
{
	return (number * (size_t)thread->load->threads + thread->index) * STRIPE_WORDS;
}

static uint64_t *new_block(void)
{
	uint64_t *block = malloc(BLOCK_WORDS * 8);

	if (!block)
		err(1, "malloc");
	touch(block, 0, BLOCK_WORDS);
	return block;
}

/* While its freed blocks lie in the allocator, another thread may be given them. */
static void replace_blocks(struct load_thread *thread, size_t count, uint64_t *random)
{
	const size_t first = (*random >> 30) % (count - REPLACED);

	for (size_t i = 0; i < REPLACED; i++)
		free(thread->blocks[first + i]);
	for (size_t i = 0; i < 4UL * REPLACED; i++)
		if (is(thread->load, "table"))
			read_range(thread->load->words, thread->load->count, random);
		else
			read_range(thread->blocks[(first + REPLACED +
						   (*random >> 30) % (count - REPLACED)) %
						  count],
				   BLOCK_WORDS, random);
	for (size_t i = 0; i < REPLACED; i++)
		thread->blocks[first + i] = new_block();
}

static void prepare(struct load_thread *thread)
{
	const struct load *load = thread->load;
	const size_t part = load->count / (size_t)load->threads;

	for (size_t i = 0; is(load, "stripes") && load->node < 0 && i < part / STRIPE_WORDS; i++)
		touch(load->words, stripe_at(thread, i), STRIPE_WORDS);
	if (!is(load, "blocks") && !is(load, "table"))
		return;
	thread->blocks = calloc(part / BLOCK_WORDS, sizeof(*thread->blocks));
	for (size_t i = 0; i < part / BLOCK_WORDS; i++)
		thread->blocks[i] = new_block();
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
	} else if (is(load, "stripes")) {
		read_range(load->words + stripe_at(thread, (*random >> 30) % (part / STRIPE_WORDS)),
			   STRIPE_WORDS, random);
	} else if (thread->blocks) {
		replace_blocks(thread, part / BLOCK_WORDS, random);
	} else if (is(load, "tenth") && round % 10) {
		read_range(load->words + load->count / 10 * 6, load->count / 10, random);
	} else if (is(load, "cached")) {
		read_range(load->words, MIB / 4 / 8, random);
	} else {
		read_range(load->words, load->count, random);
		if (has_layout(load, "file") || is(load, "read"))
			return;
		__atomic_add_fetch(&load->words[(*random >> 20) % load->count], 1,
				   __ATOMIC_RELAXED);
		thread->added++;
	}
}

static void *work(void *context)
{
	struct load_thread *thread = context;
	const unsigned long nodes = 1UL << (thread->load->node & 63);
	uint64_t random = random_next(thread->index);

	if (has_layout(thread->load, "policy") && set_mempolicy(MPOL_BIND, &nodes, 64))
		err(1, "set_mempolicy");
	prepare(thread);
	for (uint64_t round = 0; !__atomic_load_n(&thread->load->stopping, __ATOMIC_RELAXED);
	     round++)
		do_round(thread, round, &random);
	return NULL;
}

/* Returns whether this is the child, which ends with its parent. */
static bool fork_child(void)
{
	const pid_t pid = fork();

	if (pid < 0)
		err(1, "fork");
	return pid == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0;
}

static char *map(void *address, size_t bytes, int access, int flags, int file)
{
	char *area = mmap(address, bytes, access, flags | (file < 0 ? MAP_ANONYMOUS : 0), file, 0);

	if (area == MAP_FAILED)
		err(1, "cannot map the buffer");
	return area;
}

static char *map_buffer(const struct load *load, size_t bytes)
{
	const int both = PROT_READ | PROT_WRITE;
	char *area;

	if (has_layout(load, "family"))
		return map(NULL, bytes, both, MAP_SHARED, -1);
	if (has_layout(load, "window"))
		return map(NULL, bytes, both, MAP_SHARED | MAP_HUGETLB, -1);
	if (has_layout(load, "pool"))
		return map(NULL, bytes, both, MAP_PRIVATE | MAP_HUGETLB, -1);
	if (has_layout(load, "low"))
		return map((void *)0x600000000, bytes, both, MAP_PRIVATE, -1);
	if (has_layout(load, "file")) {
		const int file = open("placed.data", O_RDWR | O_CREAT, 0600);

		if (file < 0 || ftruncate(file, (off_t)bytes))
			err(1, "placed.data");
		return map(NULL, bytes, both, MAP_SHARED, file);
	}
	if (has_layout(load, "sparse")) {
		area = map(NULL, MIB * MIB, both, MAP_PRIVATE | MAP_NORESERVE, -1);
		madvise(area, MIB * MIB, MADV_NOHUGEPAGE);
		*area = 1;
		if (fork_child())
			pause();
		return area + MIB * MIB / 2;
	}
	area = map(NULL, bytes + 4 * MIB, PROT_NONE, MAP_PRIVATE, -1);
	area += 2 * MIB - (uintptr_t)area % (2 * MIB);
	if (mprotect(area, bytes, both))
		err(1, "mprotect");
	return area;
}

/* A pipe that nobody reads keeps a reference to each page. */
static void pin(char *buffer, size_t bytes)
{
	for (size_t at = 0; at < bytes; at += MIB) {
		int ends[2];

		if (pipe(ends) || fcntl(ends[1], F_SETPIPE_SZ, MIB) < 0 ||
		    vmsplice(ends[1], &(struct iovec){ buffer + at, MIB }, 1, 0) != MIB)
			err(1, "cannot pin the buffer");
	}
}

static void fill(struct load *load, size_t bytes, bool huge)
{
	const int node = load->node;
	const unsigned long nodes = 1UL << (node & 63);
	char *buffer = map_buffer(load, bytes);

	load->words = (uint64_t *)buffer;
	load->count = bytes / 8;
	if ((node >= 0 && set_mempolicy(MPOL_BIND, &nodes, 64)) ||
	    (has_layout(load, "low") && mbind(buffer, bytes, MPOL_BIND, &nodes, 64, 0)))
		err(1, "cannot place the buffer");
	madvise(buffer, bytes, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	if (!is(load, "blocks") && !(is(load, "stripes") && node < 0))
		touch(load->words, 0, load->count);
	for (size_t at = 0; has_layout(load, "small") && at < bytes; at += 2 * SMALL_BYTES)
		madvise(buffer + at, SMALL_BYTES, MADV_DONTDUMP);
	if (has_layout(load, "pinned"))
		pin(buffer, bytes);
	if (has_layout(load, "anchored"))
		pin(buffer + bytes / 2, MIB);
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

static void start(struct load_thread *thread)
{
	if (thread->node >= 0 && numa_run_on_node(thread->node))
		errx(1, "cannot run on node %d", thread->node);
	if (!forks(thread->load)) {
		if (pthread_create(&thread->id, NULL, work, thread))
			errx(1, "cannot start a thread");
	} else if (fork_child()) {
		work(thread);
		_exit(0);
	}
}

static sigset_t signals;

static void *run(void *context)
{
	struct load_thread *threads = context;
	struct load *load = threads->load;
	uint64_t added = 0;
	int number;

	for (int i = 0; i < load->threads; i++)
		start(&threads[i]);
	printf("pid %d\nbuffer %p\nready\n", getpid(), (void *)load->words);
	while (fflush(stdout) == 0 && sigwait(&signals, &number) == 0 && number == SIGUSR1)
		print_placement(load);
	__atomic_store_n(&load->stopping, true, __ATOMIC_RELAXED);
	for (int i = 0; i < load->threads; i++) {
		if (forks(load))
			wait(NULL);
		else
			pthread_join(threads[i].id, NULL);
	}
	for (int i = 0; i < load->threads; i++)
		added += threads[i].added;
	printf("checksum %s\n", checksum_is_right(load, added) ? "right" : "wrong");
	exit(0);
}

int main(int argc, char **argv)
{
	struct {
		struct load load;
		struct load_thread threads[MOST_THREADS];
	} *shared = (void *)map(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, -1);
	struct load_thread *threads = shared->threads;
	struct load *load = &shared->load;
	pthread_t heir;
	size_t mib = 128;
	bool huge = false;

	*load = (struct load){ "all", "plain", .node = -1 };
	threads->load = load;
	for (int option; (option = getopt(argc, argv, "m:f:Hc:k:l:")) != -1;) {
		if (option == 'm')
			mib = strtoul(optarg, NULL, 10);
		else if (option == 'f')
			load->node = (int)strtol(optarg, NULL, 10);
		else if (option == 'H')
			huge = true;
		else if (option == 'k')
			load->pattern = optarg;
		else if (option == 'l')
			load->layout = optarg;
		else if (option == 'c' && load->threads < MOST_THREADS)
			threads[load->threads] =
				(struct load_thread){ load, .node = (int)strtol(optarg, NULL, 10),
						      .index = (size_t)load->threads };
		else
			return 2;
		load->threads += option == 'c';
	}
	fill(load, mib * MIB, huge);
	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGUSR1);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	if (!has_layout(load, "leaderless"))
		run(threads);
	pthread_create(&heir, NULL, run, threads);
	pthread_exit(NULL);
}
