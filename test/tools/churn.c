/*
 * tool-churn MODE COUNT [PAUSE_US]: tasks and mappings that do not last.
 *
 *	storm	COUNT children, one after another, that each take the name "c<its pid>" and work for
 *		a moment
 *	shift	COUNT times: maps, uses and unmaps memory on several threads, and then calls exec on
 *		itself from one of them
 *	die	COUNT children that do the same until they are killed, after 1 to 60 ms
 */
#include "test/mgen/random.h"

#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define BYTES ((size_t)4 << 20)

static void use_memory(size_t bytes, int rounds)
{
	volatile char *area =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t random = 1;

	if (area == MAP_FAILED)
		err(1, "mmap");
	for (int i = 0; i < rounds; i++) {
		random = random_next(random);
		area[random_below(random, bytes)]++;
	}
	munmap((void *)area, bytes);
}

static void *remap(void *unused)
{
	for (;;)
		use_memory(BYTES, 500000);
	return unused;
}

static void *exec_soon(void *arguments)
{
	usleep(60000);
	execv("/proc/self/exe", arguments);
	err(1, "exec");
}

static void shift(char **argv, long count)
{
	pthread_t thread;
	char left[24];

	snprintf(left, sizeof(left), "%ld", count - 1);
	argv[2] = left;
	if (pthread_create(&thread, NULL, remap, NULL) ||
	    pthread_create(&thread, NULL, exec_soon, argv))
		errx(1, "cannot start a thread");
	remap(NULL);
}

static void spawn(long number, long life_us)
{
	const pid_t child = fork();
	char name[16];

	if (child < 0)
		err(1, "fork %ld", number);
	if (child == 0) {
		snprintf(name, sizeof(name), "c%d", getpid());
		prctl(PR_SET_NAME, name);
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		if (life_us)
			remap(NULL);
		use_memory(4096, 100000);
		_exit(0);
	}
	if (life_us) {
		usleep((useconds_t)life_us);
		kill(child, SIGKILL);
	}
	waitpid(child, NULL, 0);
}

int main(int argc, char **argv)
{
	const long count = argc > 2 ? strtol(argv[2], NULL, 10) : -1;
	const long pause_us = argc > 3 ? strtol(argv[3], NULL, 10) : 0;

	if (count < 0)
		errx(2, "usage: tool-churn storm|shift|die COUNT [PAUSE_US]");
	prctl(PR_SET_NAME, argv[1]);
	if (count && strcmp(argv[1], "shift") == 0)
		shift(argv, count);
	for (long i = 0; i < count; i++) {
		spawn(i, strcmp(argv[1], "die") == 0 ? 1000 + i * 7919 % 59000 : 0);
		if (pause_us)
			usleep((useconds_t)pause_us);
	}
	return 0;
}
