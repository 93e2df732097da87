/*
 * bench-cputime PID: prints the scheduler's run time for a process, then the monotonic clock, both
 * in nanoseconds. Unlike a sum over /proc/PID/task, this keeps the time of threads that have ended.
 */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static long long read_ns(clockid_t clock)
{
	struct timespec now;

	if (clock_gettime(clock, &now))
		err(EXIT_FAILURE, "cannot read the clock");
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(int argc, char **argv)
{
	const pid_t pid = argc == 2 ? (pid_t)strtol(argv[1], NULL, 10) : 0;
	clockid_t clock;

	if (pid <= 0)
		errx(EXIT_FAILURE, "usage: bench-cputime PID");
	errno = clock_getcpuclockid(pid, &clock);
	if (errno)
		err(EXIT_FAILURE, "process %d", pid);
	printf("%lld %lld\n", read_ns(clock), read_ns(CLOCK_MONOTONIC));
	return EXIT_SUCCESS;
}
