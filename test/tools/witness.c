/*
 * tool-witness: a load that gives its own account of what is done to it.
 *
 *	-m MIB		the size of its buffer (64)
 *	-f NODES	a digit for each equal part of the buffer: the node that it starts on, with
 *			no policy that keeps it there. Without it, wherever its policy says
 *	-c NODES	a digit for each thread: the node that it starts on
 *	-P		the threads stay pinned to those nodes
 *	-s		each thread reads a part of its own, and not the whole buffer
 *	-o FILE		four times a second, write a line of JSON: see report()
 *
 * Prints "pid N" and "ready", and then obeys signals:
 *
 *	SIGUSR1		print "placement" and a line of JSON: see print_placement()
 *	SIGUSR2		with -s, each thread goes on to the next part
 *	SIGHUP		the threads leave the buffer for a new one, which is bound to the node that
 *			the first of them is not on; then print "changed"
 *	SIGTERM		print "checksum right" or "checksum wrong", and exit
 */
#include "test/mgen/clock.h"
#include "test/mgen/frame.h"
#include "test/mgen/random.h"

#include <err.h>
#include <fcntl.h>
#include <numa.h>
#include <numaif.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define PAGE 4096
#define PAGE_WORDS (PAGE / 8)
#define NEW_BYTES (32 * MIB)
#define MOST_THREADS 8
#define MOST_NODES 10
/* So few loads between two looks at the clock seldom wait for more than one page. */
#define STEPS 64
#define PROBES 250
#define REPORT_NS (NS_PER_S / 4)
/* To ask the kernel for a thread's times is slow, so it is done after a gap and otherwise seldom.
 */
#define GAP_NS NS_PER_MS
#define ASKING_NS (20 * NS_PER_MS)

struct range {
	uint64_t *words;
	size_t count;
};

struct times {
	int64_t wall, running, queued;
};

struct reader {
	_Alignas(64) struct witness *witness;
	pthread_t id;
	int start_node;
	struct range *_Atomic range;
	uint64_t added;
	atomic_int node;
	/* Since the last report. */
	atomic_long rounds[MOST_NODES], gap_ns, asleep_ns, queued_ns;
};

struct witness {
	struct range buffer, parts[MOST_THREADS], new_buffer;
	struct reader readers[MOST_THREADS];
	size_t threads, phase;
	int *start_nodes;
	bool pinned, separate;
	atomic_size_t settled;
	atomic_bool stopping;
	pthread_barrier_t started;
};

/* QEMU takes interrupts only at branch targets, so the access to be sampled comes first. */
static PROFILED void read_range(const struct range *range, uint64_t *random)
{
	uint64_t at = (*random >> 30) % range->count, steps = STEPS;

	KEEP_FRAME();
	__asm__ volatile(".p2align 6\n"
			 "1: mov (%[words],%[at],8), %%rax\n"
			 "imul %[factor], %[random]; inc %[random]\n"
			 "mov %[random], %%rax; mul %[count]\n"
			 "dec %[steps]; jnz 1b"
			 : [at] "+&d"(at), [random] "+&r"(*random), [steps] "+&r"(steps)
			 : [words] "r"(range->words), [count] "r"(range->count),
			   [factor] "r"(UINT64_C(6364136223846793005))
			 : "rax", "cc", "memory");
}

/* The three clocks are read again if the thread was held up between them. */
static struct times read_times(int schedstat)
{
	struct times times;
	int tries = 0;

	do {
		char text[80] = "", *rest;

		times.wall = clock_ns(CLOCK_MONOTONIC);
		times.running = clock_ns(CLOCK_THREAD_CPUTIME_ID);
		if (pread(schedstat, text, sizeof(text) - 1, 0) <= 0 || !(rest = strchr(text, ' ')))
			err(1, "cannot read schedstat");
		times.queued = strtoll(rest, NULL, 10);
	} while (clock_ns(CLOCK_MONOTONIC) - times.wall > GAP_NS / 2 && ++tries < 5);
	return times;
}

static void note_longest(atomic_long *longest, int64_t part, int64_t whole)
{
	if (part > whole)
		part = whole;
	if (part > *longest)
		*longest = part;
}

/* For what part of a gap the thread neither ran nor waited for a CPU, it was asleep. */
static void note_gap(struct reader *reader, int64_t gap, const struct times *from,
		     const struct times *to)
{
	const int64_t queued = to->queued - from->queued;

	note_longest(&reader->gap_ns, gap, gap);
	note_longest(&reader->queued_ns, queued, gap);
	note_longest(&reader->asleep_ns,
		     to->wall - from->wall - (to->running - from->running) - queued, gap);
}

static void settle(struct reader *reader)
{
	struct witness *witness = reader->witness;
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) || numa_run_on_node(reader->start_node))
		err(1, "cannot run on node %d", reader->start_node);
	reader->node = reader->start_node;
	pthread_barrier_wait(&witness->started);
	if (!witness->pinned && sched_setaffinity(0, sizeof(allowed), &allowed))
		err(1, "sched_setaffinity");
	/* To sleep now would let the scheduler wake it on another node. */
	witness->settled++;
}

static void *work(void *context)
{
	struct reader *reader = context;
	struct witness *witness = reader->witness;
	const int schedstat = open("/proc/thread-self/schedstat", O_RDONLY);
	uint64_t random = random_next((uint64_t)(reader - witness->readers));

	settle(reader);

	struct times asked = read_times(schedstat);

	for (int64_t last = asked.wall; !witness->stopping;) {
		const struct range *range = reader->range;
		unsigned node;

		read_range(range, &random);
		if (range != &witness->new_buffer) {
			__atomic_add_fetch(&range->words[(random >> 20) % range->count], 1,
					   __ATOMIC_RELAXED);
			reader->added++;
		}
		getcpu(NULL, &node);
		reader->node = (int)node;
		reader->rounds[node]++;

		int64_t now = clock_ns(CLOCK_MONOTONIC);

		if (now - last > GAP_NS || now - asked.wall > ASKING_NS) {
			const struct times times = read_times(schedstat);

			note_gap(reader, times.wall - last, &asked, &times);
			asked = times;
			now = times.wall;
		}
		last = now;
	}
	return NULL;
}

/* The nodes of so many pages, evenly spaced. The caller frees them. */
static int *look_up(const struct range *range, size_t count)
{
	void **pages = calloc(count, sizeof(*pages));
	int *nodes = calloc(count, sizeof(*nodes));

	if (!pages || !nodes)
		err(1, "calloc");
	for (size_t i = 0; i < count; i++)
		pages[i] = &range->words[i * range->count / count];
	if (move_pages(0, count, pages, NULL, nodes, 0))
		err(1, "move_pages");
	free((void *)pages);
	return nodes;
}

/* A page that is on its way has no node, and counts as remote. */
static double share_away(const struct range *range, int node)
{
	int *nodes = look_up(range, PROBES), away = 0;

	for (int i = 0; i < PROBES; i++)
		away += nodes[i] != node;
	free(nodes);
	return (double)away / PROBES;
}

static double take_longest_ms(double so_far, atomic_long *longest)
{
	const double ms = (double)atomic_exchange(longest, 0) / NS_PER_MS;

	return ms > so_far ? ms : so_far;
}

/*
 * Since the last report: the rounds of loads, how many of them were remote by where the pages are
 * now, and the longest gap between two rounds, with the longest parts of one that a thread spent
 * asleep and waiting for a CPU. The faults and the CPU time are those since the start.
 */
static void report(struct witness *witness, FILE *file)
{
	double all = 0, remote = 0, gap = 0, asleep = 0, queued = 0;
	struct rusage usage;

	for (size_t i = 0; i < witness->threads; i++) {
		struct reader *reader = &witness->readers[i];

		for (int node = 0; node < MOST_NODES; node++) {
			const double rounds = (double)atomic_exchange(&reader->rounds[node], 0);

			all += rounds;
			remote += rounds ? rounds * share_away(reader->range, node) : 0;
		}
		gap = take_longest_ms(gap, &reader->gap_ns);
		asleep = take_longest_ms(asleep, &reader->asleep_ns);
		queued = take_longest_ms(queued, &reader->queued_ns);
	}
	getrusage(RUSAGE_SELF, &usage);
	fprintf(file,
		"{\"time\":%.3f,\"rounds\":%.0f,\"remote\":%.1f,\"gap_ms\":%.2f,\"asleep_ms\":%.2f,"
		"\"queued_ms\":%.2f,\"faults\":%ld,\"cpu_s\":%.3f}\n",
		(double)clock_ns(CLOCK_REALTIME) / NS_PER_S, all, remote, gap, asleep, queued,
		usage.ru_minflt + usage.ru_majflt,
		(double)clock_ns(CLOCK_PROCESS_CPUTIME_ID) / NS_PER_S);
	fflush(file);
}

/* How many of the buffer's pages are not where they started, and the remote share just now. */
static void print_placement(const struct witness *witness)
{
	const size_t count = witness->buffer.count / PAGE_WORDS;
	int *nodes = look_up(&witness->buffer, count);
	size_t displaced = 0;
	double remote = 0;

	for (size_t i = 0; i < count; i++)
		displaced += nodes[i] != witness->start_nodes[i];
	free(nodes);
	for (size_t i = 0; i < witness->threads; i++)
		remote += share_away(witness->readers[i].range, witness->readers[i].node);
	printf("placement {\"pages\":%zu,\"displaced\":%zu,\"remote_pct\":%.1f}\n", count,
	       displaced, 100 * remote / (double)witness->threads);
}

static struct range map(size_t bytes)
{
	void *area = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (area == MAP_FAILED)
		err(1, "cannot map a buffer");
	madvise(area, bytes, MADV_NOHUGEPAGE);
	return (struct range){ area, bytes / 8 };
}

static struct range part_of(const struct range *range, size_t index, size_t parts)
{
	const size_t pages = range->count / PAGE_WORDS;
	const size_t from = pages * index / parts, to = pages * (index + 1) / parts;

	return (struct range){ range->words + from * PAGE_WORDS, (to - from) * PAGE_WORDS };
}

/* Each page holds its own address, so that one that was lost or swapped shows. */
static void touch(struct range range)
{
	for (size_t i = 0; i < range.count; i += PAGE_WORDS)
		range.words[i] = (uintptr_t)&range.words[i];
}

static void fill(struct witness *witness, const char *nodes)
{
	for (size_t i = 0; nodes[i]; i++) {
		const unsigned long mask = 1UL << (nodes[i] - '0');

		if (set_mempolicy(MPOL_BIND, &mask, 64))
			err(1, "cannot use node %c", nodes[i]);
		touch(part_of(&witness->buffer, i, strlen(nodes)));
	}
	if (*nodes)
		set_mempolicy(MPOL_DEFAULT, NULL, 0);
	else
		touch(witness->buffer);
	witness->start_nodes = look_up(&witness->buffer, witness->buffer.count / PAGE_WORDS);
}

static void deal_parts(struct witness *witness)
{
	for (size_t i = 0; i < witness->threads; i++)
		witness->readers[i].range =
			witness->separate ? &witness->parts[(i + witness->phase) % witness->threads]
					  : &witness->buffer;
	witness->phase++;
}

static void change_buffer(struct witness *witness)
{
	const unsigned long other = witness->readers[0].node == 0 ? 2 : 1;

	witness->new_buffer = map(NEW_BYTES);
	if (mbind(witness->new_buffer.words, NEW_BYTES, MPOL_BIND, &other, 64, 0))
		err(1, "mbind");
	touch(witness->new_buffer);
	for (size_t i = 0; i < witness->threads; i++)
		witness->readers[i].range = &witness->new_buffer;
	puts("changed");
}

static void start_readers(struct witness *witness, const char *nodes)
{
	witness->threads = strlen(nodes);
	for (size_t i = 0; i < witness->threads; i++)
		witness->parts[i] = part_of(&witness->buffer, i, witness->threads);
	deal_parts(witness);
	pthread_barrier_init(&witness->started, NULL, (unsigned)witness->threads + 1);
	for (size_t i = 0; i < witness->threads; i++) {
		struct reader *reader = &witness->readers[i];

		reader->witness = witness;
		reader->start_node = nodes[i] - '0';
		if (pthread_create(&reader->id, NULL, work, reader))
			errx(1, "cannot start a thread");
	}
	/* First all are on their nodes, and then all have the masks that they keep. */
	pthread_barrier_wait(&witness->started);
	while (witness->settled < witness->threads)
		usleep(1000);
}

static void stop_readers(struct witness *witness)
{
	const uint64_t *words = witness->buffer.words;
	uint64_t added = 0;

	witness->stopping = true;
	for (size_t i = 0; i < witness->threads; i++) {
		pthread_join(witness->readers[i].id, NULL);
		added += witness->readers[i].added;
	}
	for (size_t i = 0; i < witness->buffer.count; i++)
		added -= words[i] - (i % PAGE_WORDS ? 0 : (uintptr_t)&words[i]);
	printf("checksum %s\n", added ? "wrong" : "right");
}

static void obey(struct witness *witness, const sigset_t *signals, FILE *reports)
{
	const struct timespec period = { .tv_nsec = REPORT_NS };

	for (int number = 0; fflush(stdout) == 0 && number != SIGTERM;) {
		number = sigtimedwait(signals, NULL, reports ? &period : NULL);
		if (reports)
			report(witness, reports);
		if (number == SIGUSR1)
			print_placement(witness);
		else if (number == SIGUSR2)
			deal_parts(witness);
		else if (number == SIGHUP)
			change_buffer(witness);
	}
}

static bool are_nodes(const char *text)
{
	return strlen(text) <= MOST_THREADS && !text[strspn(text, "0123456789")];
}

int main(int argc, char **argv)
{
	struct witness witness = { 0 };
	const char *memory_nodes = "", *thread_nodes = "0";
	FILE *reports = NULL;
	size_t mib = 64;
	sigset_t signals;

	for (int option; (option = getopt(argc, argv, "m:f:c:Pso:")) != -1;) {
		if (option == 'm')
			mib = strtoul(optarg, NULL, 10);
		else if (option == 'f' && are_nodes(optarg))
			memory_nodes = optarg;
		else if (option == 'c' && are_nodes(optarg) && *optarg)
			thread_nodes = optarg;
		else if (option == 'P')
			witness.pinned = true;
		else if (option == 's')
			witness.separate = true;
		else if (option != 'o' || reports || !(reports = fopen(optarg, "w")))
			errx(2, "cannot use -%c", option);
	}
	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	sigaddset(&signals, SIGUSR2);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	witness.buffer = map(mib * MIB);
	fill(&witness, memory_nodes);
	start_readers(&witness, thread_nodes);
	printf("pid %d\nready\n", getpid());
	obey(&witness, &signals, reports);
	stop_readers(&witness);
	return 0;
}
