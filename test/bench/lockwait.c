/*
 * bench-lockwait MIB: holds that much memory in small pages, and times its own waits for its mmap
 * lock, which it takes for writing every 100 microseconds. It changes the last page of that memory,
 * so that it also waits where the kernel locks only the mapping that is being read.
 *
 * Prints "ready". On SIGUSR1 it prints the longest wait since the last, in milliseconds. The time
 * for which it was ready to run and had no CPU is left out.
 */
#include "common/util/clock.h"
#include "common/util/pagesize.h"

#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define PAUSE_NS 100000

static char *map_bytes(size_t size)
{
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(EXIT_FAILURE, "cannot map %zu bytes", size);
	return memory;
}

/* The second number in schedstat; 0 if the kernel does not keep it. */
static uint64_t queued_ns(int schedstat)
{
	char text[80] = "";

	if (pread(schedstat, text, sizeof(text) - 1, 0) <= 0)
		return 0;
	return strtoull(text + strcspn(text, " "), NULL, 10);
}

static double time_lock_ms(char *page, int protection, int schedstat)
{
	const uint64_t queued = queued_ns(schedstat), start = clock_now();
	uint64_t end;

	mprotect(page, page_bytes(), protection);
	end = clock_now();
	return ((double)(end - start) - (double)(queued_ns(schedstat) - queued)) / NS_PER_MS;
}

int main(int argc, char **argv)
{
	const size_t size = argc == 2 ? strtoul(argv[1], NULL, 10) << 20 : 0;
	const int schedstat = open("/proc/self/schedstat", O_RDONLY);
	const struct timespec pause = { 0, PAUSE_NS };
	char *memory, *page;
	double longest = 0;
	sigset_t report;

	if (!size)
		errx(EXIT_FAILURE, "usage: bench-lockwait MIB");
	memory = map_bytes(size);
	madvise(memory, size, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < size; at += page_bytes())
		memory[at] = 1;
	page = memory + size - page_bytes();
	sigemptyset(&report);
	sigaddset(&report, SIGUSR1);
	sigprocmask(SIG_BLOCK, &report, NULL);
	setvbuf(stdout, NULL, _IOLBF, 0);
	puts("ready");
	for (unsigned long round = 0;; round++) {
		const double ms =
			time_lock_ms(page, PROT_READ | (round % 2 ? PROT_WRITE : 0), schedstat);

		longest = ms > longest ? ms : longest;
		if (sigtimedwait(&report, NULL, &pause) == SIGUSR1) {
			printf("%.2f\n", longest);
			longest = 0;
		}
	}
}
