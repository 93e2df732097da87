/*
 * bench-gaps: keeps every CPU busy with random loads, and measures the time taken away from them.
 *
 * One process on each CPU reads the TSC every few loads. Two readings far apart mean that something
 * else ran in between: an interrupt, the hypervisor delivering it, or another task. The sum of
 * those gaps does not depend on clock speed or on neighbours' memory traffic, as a run time would.
 * It leaves out the refill of caches after a gap, so the rate of loads is reported as well.
 *
 * Gaps that a monitor cannot have caused vary by more than it costs, so they are set aside: the
 * ticks of the kernel and of its host, other tasks' turns, and a hypervisor's long pauses.
 *
 * Prints "ready". Then, for each line "SECONDS [PID [PID]]" on stdin, watches for that long. It
 * prints the percentages of all CPUs' time in the gaps that those processes may have caused and in
 * the other gaps; how many of the former a CPU had each second; and the loads made per second. Ends
 * with stdin.
 */
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

/*
 * The loads give a monitor real addresses on many pages to resolve. A burst of them takes well
 * under GAP_NS even if all miss, and a sampling interrupt in a virtual machine takes several times
 * that.
 */
enum { BUFFER_WORDS = 1 << 21, BURST = 8, GAP_NS = 1500 };

/* No interrupt takes longer; nor do the two switches to a task and back. */
enum { INTERRUPT_NS = 200000, SWITCHES_NS = 50000, MOST_SUSPECTS = 2 };
enum { PHASES = 100, LEARNT_GAPS = 500 };

/* What a spinner remembers from one gap to the next. */
struct memory {
	long switches;
	double shares[PHASES]; /* Of the gaps, by where in a millisecond they began. */
};

/* Running totals, written by one spinner. Aligned so that no two share a cache line. */
struct spinner {
	_Alignas(128) _Atomic uint64_t ticks;
	_Atomic uint64_t gap_ticks, other_ticks, gaps;
	_Atomic uint64_t bursts;
};

struct shared {
	double ticks_per_ns;
	_Atomic clockid_t suspects[MOST_SUSPECTS]; /* 0 for none. */
	_Atomic int64_t suspects_ns;		   /* Their run time at the last look. */
	struct spinner spinners[CPU_SETSIZE];
};

struct totals {
	uint64_t ticks, gap_ticks, other_ticks, gaps, bursts;
};

static int64_t read_ns(clockid_t clock)
{
	struct timespec time = { 0 };

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static double now(void)
{
	return (double)read_ns(CLOCK_MONOTONIC) / 1e9;
}

static void sleep_for(double seconds)
{
	const time_t whole = (time_t)seconds;
	const struct timespec time = { whole, (long)((seconds - (double)whole) * 1e9) };

	nanosleep(&time, NULL);
}

static double ticks_per_ns(void)
{
	const double start = now();
	const uint64_t first = __rdtsc();

	sleep_for(0.05);
	return (double)(__rdtsc() - first) / (now() - start) / 1e9;
}

static void *map(size_t size, int sharing)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(EXIT_FAILURE, "cannot map %zu bytes", size);
	return memory;
}

/* How long the suspects have run since any spinner last asked. */
static int64_t suspects_ran(struct shared *shared)
{
	int64_t ns = 0;

	for (int i = 0; i < MOST_SUSPECTS; i++)
		ns += shared->suspects[i] ? read_ns(shared->suspects[i]) : 0;
	return ns - atomic_exchange(&shared->suspects_ns, ns);
}

/* Ticks come at the same moments of each millisecond. A monitor's period is no part of one. */
static bool is_tick(struct memory *memory, int64_t gap_ns)
{
	const int64_t phase = (read_ns(CLOCK_MONOTONIC) - gap_ns) % 1000000 * PHASES / 1000000;

	for (int i = 0; i < PHASES; i++)
		memory->shares[i] += ((i == phase) - memory->shares[i]) / LEARNT_GAPS;
	return memory->shares[phase] > 2.0 / PHASES;
}

/* The part of a gap that has just ended which a monitor may have caused. */
static int64_t suspect_ns(struct memory *memory, struct shared *shared, int64_t gap_ns)
{
	const bool ticked = is_tick(memory, gap_ns);
	struct rusage usage;
	int64_t ran;

	getrusage(RUSAGE_SELF, &usage);
	if (usage.ru_nivcsw == memory->switches)
		return ticked || gap_ns > INTERRUPT_NS ? 0 : gap_ns;
	memory->switches = usage.ru_nivcsw;
	ran = suspects_ran(shared);
	return ran > 0 ? MIN(gap_ns, ran + SWITCHES_NS) : 0;
}

static _Noreturn void spin(struct spinner *spinner, struct shared *shared)
{
	const uint64_t gap = (uint64_t)(GAP_NS * shared->ticks_per_ns);
	const size_t size = BUFFER_WORDS * sizeof(uint64_t);
	const volatile uint64_t *words = memset(map(size, MAP_PRIVATE), 1, size);
	const uint64_t first = __rdtsc();
	uint64_t previous = first;
	uint64_t random = first;
	struct memory memory = { 0 };

	for (uint64_t bursts = 1;; bursts++) {
		for (int i = 0; i < BURST; i++) {
			random = random * UINT64_C(6364136223846793005) + 1;
			(void)words[(random >> 32) % BUFFER_WORDS];
		}
		/* Without the fence, many bursts overlap and then stall as one, like a gap. */
		_mm_lfence();

		uint64_t tsc = __rdtsc();

		if (tsc - previous > gap) {
			const double ns = (double)(tsc - previous) / shared->ticks_per_ns;
			const uint64_t ours =
				(uint64_t)((double)suspect_ns(&memory, shared, (int64_t)ns) *
					   shared->ticks_per_ns);

			tsc = __rdtsc();
			spinner->gaps += ours > 0;
			spinner->gap_ticks += ours;
			spinner->other_ticks += tsc - previous - ours;
		}
		previous = tsc;
		atomic_store_explicit(&spinner->ticks, tsc - first, memory_order_relaxed);
		atomic_store_explicit(&spinner->bursts, bursts, memory_order_relaxed);
	}
}

/* Returns once the spinner is spinning. It dies with this process. */
static void start_spinner(struct spinner *spinner, int cpu, struct shared *shared)
{
	const pid_t parent = getpid();
	const pid_t child = fork();
	cpu_set_t only;

	if (child < 0)
		err(EXIT_FAILURE, "cannot start a spinner");
	if (child == 0) {
		if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
			_exit(EXIT_FAILURE);
		spin(spinner, shared);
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
		totals.other_ticks += spinners[i].other_ticks;
		totals.gaps += spinners[i].gaps;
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
	const double other_ticks = (double)(after.other_ticks - before.other_ticks);
	const double ticks = (double)(after.ticks - before.ticks);

	printf("%.4f %.4f %.1f %.0f\n", 100 * gap_ticks / (ticks - other_ticks),
	       100 * other_ticks / ticks,
	       (double)(after.gaps - before.gaps) / count / (now() - start),
	       loads / (now() - start));
}

static void name_suspects(struct shared *shared, char *pids)
{
	for (int i = 0; i < MOST_SUSPECTS; i++) {
		const pid_t pid = (pid_t)strtol(pids, &pids, 10);
		clockid_t clock = 0;

		if (pid && clock_getcpuclockid(pid, &clock))
			errx(EXIT_FAILURE, "there is no process %d", pid);
		shared->suspects[i] = clock;
	}
	suspects_ran(shared);
}

int main(void)
{
	struct shared *shared = map(sizeof(*shared), MAP_SHARED);
	cpu_set_t allowed;
	char line[64];
	int count = 0;

	shared->ticks_per_ns = ticks_per_ns();
	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		err(EXIT_FAILURE, "cannot list the CPUs");
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &allowed))
			start_spinner(&shared->spinners[count++], cpu, shared);
	}
	setvbuf(stdout, NULL, _IOLBF, 0);
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		char *pids;
		const double seconds = strtod(line, &pids);

		if (!(seconds > 0))
			errx(EXIT_FAILURE, "expected a number of seconds");
		name_suspects(shared, pids);
		watch(shared->spinners, count, seconds);
	}
	return EXIT_SUCCESS;
}
