/*
 * bench-gaps: keeps every CPU busy with random loads, and measures the time taken away from them.
 *
 * One process on each CPU reads the TSC every few loads. Two readings far apart mean that something
 * else ran in between: an interrupt, the hypervisor delivering it, or another task. The sum of
 * those gaps does not depend on clock speed or on neighbours' memory traffic, as a run time would.
 * It leaves out the refill of caches after a gap, so the rate of loads is reported as well.
 *
 * Prints "ready". Then, for each line "SECONDS" on stdin, watches for that long and prints the
 * percentage of all CPUs' time that fell in gaps, and the loads made per second. Ends with stdin.
 */
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

/*
 * The loads give a monitor real addresses on many pages to resolve. A burst of them takes well
 * under GAP_NS even if all miss, and a sampling interrupt in a virtual machine takes several times
 * that.
 */
enum { BUFFER_WORDS = 1 << 21, BURST = 8, GAP_NS = 1500 };

/* Running totals, written by one spinner. Aligned so that no two share a cache line. */
struct spinner {
	_Alignas(128) _Atomic uint64_t ticks;
	_Atomic uint64_t gap_ticks;
	_Atomic uint64_t bursts;
};

struct totals {
	uint64_t ticks;
	uint64_t gap_ticks;
	uint64_t bursts;
};

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void sleep_for(double seconds)
{
	const time_t whole = (time_t)seconds;
	const struct timespec time = { whole, (long)((seconds - (double)whole) * 1e9) };

	nanosleep(&time, NULL);
}

static uint64_t ticks_in_a_gap(void)
{
	const double start = now();
	const uint64_t first = __rdtsc();

	sleep_for(0.05);
	return (uint64_t)((double)(__rdtsc() - first) / (now() - start) * GAP_NS / 1e9);
}

static void *map(size_t size, int sharing)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(EXIT_FAILURE, "cannot map %zu bytes", size);
	return memory;
}

static _Noreturn void spin(struct spinner *spinner, uint64_t gap)
{
	const size_t size = BUFFER_WORDS * sizeof(uint64_t);
	const volatile uint64_t *words = memset(map(size, MAP_PRIVATE), 1, size);
	const uint64_t first = __rdtsc();
	uint64_t previous = first;
	uint64_t random = first;
	uint64_t gap_ticks = 0;

	for (uint64_t bursts = 1;; bursts++) {
		for (int i = 0; i < BURST; i++) {
			random = random * UINT64_C(6364136223846793005) + 1;
			(void)words[(random >> 32) % BUFFER_WORDS];
		}
		/* Without the fence, many bursts overlap and then stall as one, like a gap. */
		_mm_lfence();

		const uint64_t tsc = __rdtsc();

		if (tsc - previous > gap)
			gap_ticks += tsc - previous;
		previous = tsc;
		atomic_store_explicit(&spinner->ticks, tsc - first, memory_order_relaxed);
		atomic_store_explicit(&spinner->gap_ticks, gap_ticks, memory_order_relaxed);
		atomic_store_explicit(&spinner->bursts, bursts, memory_order_relaxed);
	}
}

/* Returns once the spinner is spinning. It dies with this process. */
static void start_spinner(struct spinner *spinner, int cpu, uint64_t gap)
{
	const pid_t parent = getpid();
	const pid_t child = fork();
	cpu_set_t only;

	if (child < 0)
		err(EXIT_FAILURE, "cannot start a spinner");
	if (child == 0) {
		if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
			_exit(EXIT_FAILURE);
		spin(spinner, gap);
	}
	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	if (sched_setaffinity(child, sizeof(only), &only))
		err(EXIT_FAILURE, "cannot run on CPU %d", cpu);
	for (const double deadline = now() + 10; !spinner->bursts; sleep_for(0.001)) {
		if (now() > deadline)
			errx(EXIT_FAILURE, "the spinner on CPU %d did not start", cpu);
	}
}

static struct totals add_up(const struct spinner *spinners, int count)
{
	struct totals totals = { 0 };

	for (int i = 0; i < count; i++) {
		totals.ticks += spinners[i].ticks;
		totals.gap_ticks += spinners[i].gap_ticks;
		totals.bursts += spinners[i].bursts;
	}
	return totals;
}

static void watch(const struct spinner *spinners, int count, double seconds)
{
	const double start = now();
	const struct totals before = add_up(spinners, count);

	sleep_for(seconds);

	const struct totals after = add_up(spinners, count);
	const double gap_ticks = (double)(after.gap_ticks - before.gap_ticks);
	const double loads = (double)(after.bursts - before.bursts) * BURST;

	printf("%.4f %.0f\n", 100 * gap_ticks / (double)(after.ticks - before.ticks),
	       loads / (now() - start));
}

int main(void)
{
	struct spinner *spinners = map(CPU_SETSIZE * sizeof(*spinners), MAP_SHARED);
	const uint64_t gap = ticks_in_a_gap();
	cpu_set_t allowed;
	char line[64];
	int count = 0;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		err(EXIT_FAILURE, "cannot list the CPUs");
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &allowed))
			start_spinner(&spinners[count++], cpu, gap);
	}
	setvbuf(stdout, NULL, _IOLBF, 0);
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		const double seconds = strtod(line, NULL);

		if (!(seconds > 0))
			errx(EXIT_FAILURE, "expected a number of seconds");
		watch(spinners, count, seconds);
	}
	return EXIT_SUCCESS;
}
