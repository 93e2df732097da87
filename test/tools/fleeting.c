/*
 * tool-fleeting MODE [NUMBER]...: loads whose tasks, mappings or code do not last. Each prints
 * "pid N" and "ready", works until SIGTERM, and then prints what a monitor ought to have seen.
 *
 *   files MS MAPPINGS   maps the files "a" and "b" in turn at one address, among other mappings
 *   once MS MAPPINGS    the same, but stays with "a" until there is a file "switch", then with "b"
 *   fresh MS            works on a new anonymous mapping each time
 *   rewritten MS FILE   rewrites its code, in a file if FILE is 1; it uses "hot", and never "idle"
 *   beside-absent       runs code next to a page that a pager never supplies
 *   blocking            keeps dropping its code, which a pager supplies to its own thread alone
 *   sparse              works on 64 MiB in a mapping of 1 TiB
 *   threads US          runs one brief thread after another
 *   mixed SEED          on CPU 0, a seeded mix of lasting and brief work on nodes 0 and 1
 *   children MS         half of its loads in brief children, on node 1; the rest on node 0
 *   buffers MS          the same, with brief mappings
 *   hot-remote          half of its time in a small table on node 1, and half in 128 MiB on node 0
 *
 * With mixed, children and buffers, each turn is a line of JSON: its start and end in Unix time,
 * its node and its loads. CPU time would overstate the children's share, since it includes the
 * kernel's.
 */
#include "test/mgen/clock.h"
#include "test/mgen/random.h"

#include <err.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <numa.h>
#include <numaif.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define PAGE ((size_t)4096)
#define BRIEF_BYTES (MIB / 4)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

static volatile sig_atomic_t stopped;
static double *loads; /* By node; shared with the children. */

static void stop(int number)
{
	stopped = number;
}

static void say_ready(void)
{
	printf("pid %d\nready\n", getpid());
	fflush(stdout);
}

static char *map(void *at, size_t size, int flags, int fd)
{
	char *base = mmap(at, size, PROT_READ | PROT_WRITE, flags, fd, 0);

	if (base == MAP_FAILED)
		err(1, "mmap");
	return base;
}

static int make_file(const char *name, size_t size)
{
	const int fd = open(name, O_RDWR | O_CREAT, 0600);

	if (ftruncate(fd, (off_t)size))
		err(1, "%s", name);
	return fd;
}

static char *map_on(int node, void *at, size_t size, int flags)
{
	char *base = map(at, size, flags, -1);

	if (node <= numa_max_node() &&
	    mbind(base, size, MPOL_PREFERRED, &(unsigned long){ 1UL << node }, 3, 0))
		err(1, "mbind");
	return memset(base, 1, size);
}

/*
 * Returns how many loads it made. The load comes first in the loop, since an emulator is
 * interrupted only at branch targets.
 */
static double load_for(const char *base, size_t size, int64_t ns)
{
	const int64_t end = clock_ns(CLOCK_MONOTONIC) + ns;
	uint64_t state = (uint64_t)end, offset = 0;
	long made = 0;

	do {
		long count = 20000;

		made += count;
		__asm__ volatile(
			"jmp 1f; .p2align 6\n"
			"1: mov (%[base],%[offset]), %%rax\n"
			"imul %[factor], %[state]; inc %[state]; mov %[state], %[offset]\n"
			"shr $24, %[offset]; and %[mask], %[offset]; dec %[count]; jnz 1b"
			: [count] "+&r"(count), [state] "+&r"(state), [offset] "+&r"(offset)
			: [base] "r"(base), [mask] "r"(size - 64), [factor] "r"(0x5851f42d4c957f2d)
			: "rax", "cc", "memory");
	} while (clock_ns(CLOCK_MONOTONIC) < end && !stopped);
	return (double)made;
}

static void files(int64_t ns, long mappings, bool once)
{
	const int fds[] = { make_file("a", 16 * MIB), make_file("b", 16 * MIB) };
	char *others = map(NULL, (size_t)(mappings + 1) * PAGE, ANONYMOUS, -1);
	char *at = map(NULL, 16 * MIB, ANONYMOUS, -1);
	double spent_ns[2] = { 0 };

	for (long i = 0; i < mappings; i += 2)
		mprotect(others + (size_t)i * PAGE, PAGE, PROT_READ);
	say_ready();
	for (int turn = 0; !stopped; turn++) {
		map(at, 16 * MIB, MAP_SHARED | MAP_FIXED | MAP_POPULATE, fds[turn % 2]);
		if (once && turn) {
			puts("switched");
			fflush(stdout);
		}
		spent_ns[turn % 2] -= (double)clock_ns(CLOCK_THREAD_CPUTIME_ID);
		do
			load_for(at, 16 * MIB, ns);
		while (once && !stopped && (turn || access("switch", F_OK)));
		spent_ns[turn % 2] += (double)clock_ns(CLOCK_THREAD_CPUTIME_ID);
	}
	printf("b_pct %.1f\n", 100 * spent_ns[1] / (spent_ns[0] + spent_ns[1]));
}

/* At an address that it has not had before. */
static double use_brief_mapping(int node, int64_t ns)
{
	static char *next = (char *)0x200000000000;
	char *base = map_on(node, next += 4 * MIB, BRIEF_BYTES, ANONYMOUS);
	const double made = load_for(base, BRIEF_BYTES, ns);

	munmap(base, BRIEF_BYTES);
	return made;
}

/* lock incq (%rdi); dec %rdx; jnz to the start; ret. With the byte THROUGH_RSI it uses %rsi. */
static const unsigned char loop_code[] = { 0xf0, 0x48, 0xff, 0x07, 0x48,
					   0xff, 0xca, 0x75, 0xf7, 0xc3 };
enum { OPERAND_AT = 3, THROUGH_RDI = 7, THROUGH_RSI = 6 };
typedef void generated(char *rdi, char *rsi, long count);

static unsigned char *map_code(size_t size, int flags, int fd)
{
	unsigned char *code = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, flags, fd, 0);

	if (code == MAP_FAILED)
		err(1, "mmap");
	return code;
}

static void rewritten(int64_t ns, bool in_file)
{
	unsigned char *code = in_file ? map_code(PAGE, MAP_SHARED, make_file("code", PAGE))
				      : map_code(PAGE, ANONYMOUS, -1);
	char *hot = map(NULL, PAGE, MAP_SHARED, make_file("hot", PAGE));
	char *idle = map(NULL, PAGE, MAP_SHARED, make_file("idle", PAGE));

	memcpy(code, loop_code, sizeof(loop_code));
	say_ready();
	for (bool second = false; !stopped; second = !second) {
		const int64_t end = clock_ns(CLOCK_MONOTONIC) + ns;

		code[OPERAND_AT] = second ? THROUGH_RSI : THROUGH_RDI;
		while (clock_ns(CLOCK_MONOTONIC) < end && !stopped)
			((generated *)code)(second ? idle : hot, second ? hot : idle, 20000);
	}
}

static int page_lazily(const unsigned char *start, size_t size)
{
	const int fd = (int)syscall(SYS_userfaultfd, O_CLOEXEC);

	if (ioctl(fd, UFFDIO_API, &(struct uffdio_api){ UFFD_API }) ||
	    ioctl(fd, UFFDIO_REGISTER,
		  &(struct uffdio_register){ { (uintptr_t)start, size },
					     UFFDIO_REGISTER_MODE_MISSING }))
		err(3, "userfaultfd");
	return fd;
}

static void beside_absent(void)
{
	unsigned char *code = map_code(2 * PAGE, ANONYMOUS, -1) + PAGE;
	char word[8];

	memcpy(code, loop_code, sizeof(loop_code));
	page_lazily(code - PAGE, PAGE);
	say_ready();
	while (!stopped)
		((generated *)code)(word, word, 20000);
}

/* Each copy of the code is at a new address, and has gone by the time that it is looked for. */
static void blocking(void)
{
	const size_t size = 1024 * MIB;
	unsigned char *pages = map_code(size, ANONYMOUS, -1);
	char *original = memcpy(map(NULL, PAGE, ANONYMOUS, -1), loop_code, sizeof(loop_code));
	const int fd = page_lazily(pages, size);

	say_ready();
	for (size_t at = 0; !stopped; at = (at + PAGE) % size) {
		if (ioctl(fd, UFFDIO_COPY,
			  &(struct uffdio_copy){ (uintptr_t)pages + at, (uintptr_t)original,
						 PAGE }))
			err(1, "UFFDIO_COPY");
		((generated *)(pages + at))(original + 64, NULL, 1000000);
		madvise(pages + at, PAGE, MADV_DONTNEED);
	}
}

static void *run_briefly(void *ns)
{
	static char table[PAGE];

	load_for(table, sizeof(table), *(int64_t *)ns);
	return NULL;
}

static void use_in_child(const char *base, int node, int64_t ns)
{
	if (!fork()) {
		loads[node] += load_for(base, BRIEF_BYTES, ns);
		_exit(0);
	}
	wait(NULL);
}

static double unix_time(void)
{
	return (double)clock_ns(CLOCK_REALTIME) / NS_PER_S;
}

enum fleeting_work { LASTING, IN_CHILD, IN_BRIEF_MAPPING, WORK_KINDS };

/* Turns of `ns` or so. The given share of them is on node 1; `kinds` says how each node is used. */
static void take_turns(const enum fleeting_work kinds[2], uint64_t remote_pct, int64_t ns)
{
	const char *buffers[] = { map_on(0, NULL, BRIEF_BYTES, MAP_SHARED | MAP_ANONYMOUS),
				  map_on(1, NULL, BRIEF_BYTES, MAP_SHARED | MAP_ANONYMOUS) };

	say_ready();
	for (uint64_t random = remote_pct; !stopped;) {
		const int node = 100 * loads[1] < (double)remote_pct * (loads[0] + loads[1]);
		const double start = unix_time(), before = loads[node];
		int64_t turn;

		random = random_next(random);
		turn = ns / 2 + (int64_t)((random >> 20) % (uint64_t)ns);
		if (kinds[node] == IN_CHILD)
			use_in_child(buffers[node], node, turn);
		else
			loads[node] += kinds[node] == LASTING
					       ? load_for(buffers[node], BRIEF_BYTES, turn)
					       : use_brief_mapping(node, turn);
		printf("{\"start\": %.4f, \"end\": %.4f, \"node\": %d, \"loads\": %.0f}\n", start,
		       unix_time(), node, loads[node] - before);
	}
}

static void mixed(uint64_t seed)
{
	uint64_t draws[4];

	for (size_t i = 0; i < 4; i++)
		draws[i] = (seed = random_next(random_next(seed))) >> 33;
	take_turns((enum fleeting_work[]){ draws[0] % WORK_KINDS, draws[1] % WORK_KINDS },
		   5 + draws[2] % 91, (int64_t)(5 + draws[3] % 46) * NS_PER_MS);
}

static void hot_remote(void)
{
	const char *table = map_on(1, NULL, BRIEF_BYTES, ANONYMOUS);
	const char *heap = map_on(0, NULL, 128 * MIB, ANONYMOUS);

	say_ready();
	while (!stopped) {
		load_for(table, BRIEF_BYTES, 7 * NS_PER_MS);
		load_for(heap, 128 * MIB, 7 * NS_PER_MS);
	}
}

/* Returns whether the mode is one of those for two nodes. */
static bool run_on_two_nodes(const char *mode, long number)
{
	const enum fleeting_work remote =
		strcmp(mode, "children") == 0 ? IN_CHILD : IN_BRIEF_MAPPING;

	sched_setaffinity(0, sizeof(cpu_set_t), &(cpu_set_t){ { 1 } });
	if (remote == IN_CHILD || strcmp(mode, "buffers") == 0)
		take_turns((enum fleeting_work[]){ LASTING, remote }, 50, number * NS_PER_MS);
	else if (strcmp(mode, "mixed") == 0)
		mixed((uint64_t)number);
	else if (strcmp(mode, "hot-remote") == 0)
		hot_remote();
	else
		return false;
	return true;
}

static void repeat(const char *mode, long number)
{
	const bool sparse = strcmp(mode, "sparse") == 0;
	char *island = sparse ? map(NULL, MIB << 20, ANONYMOUS, -1) + 345678 * MIB : NULL;
	int64_t ns = number * 1000;
	pthread_t thread;

	if (sparse)
		memset(island, 1, 64 * MIB);
	say_ready();
	while (!stopped) {
		if (sparse)
			load_for(island, 64 * MIB, NS_PER_S);
		else if (strcmp(mode, "fresh") == 0)
			use_brief_mapping(0, number * NS_PER_MS);
		else if (pthread_create(&thread, NULL, run_briefly, &ns) == 0)
			pthread_join(thread, NULL);
	}
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	const long first = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
	const long second = argc > 3 ? strtol(argv[3], NULL, 10) : 0;

	signal(SIGTERM, stop);
	loads = (double *)map(NULL, PAGE, MAP_SHARED | MAP_ANONYMOUS, -1);
	if (strcmp(mode, "files") == 0 || strcmp(mode, "once") == 0)
		files(first * NS_PER_MS, second, *mode == 'o');
	else if (strcmp(mode, "rewritten") == 0)
		rewritten(first * NS_PER_MS, second);
	else if (strcmp(mode, "beside-absent") == 0)
		beside_absent();
	else if (strcmp(mode, "blocking") == 0)
		blocking();
	else if (!strcmp(mode, "sparse") || !strcmp(mode, "fresh") || !strcmp(mode, "threads"))
		repeat(mode, first);
	else if (!run_on_two_nodes(mode, first))
		errx(2, "usage: see the top of fleeting.c");
	return 0;
}
