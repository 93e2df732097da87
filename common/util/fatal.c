#include "common/util/fatal.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct guard {
	atomic_bool active;
	int fd;
	struct termios modes;
	char reset[128];
};

/* Global, because any thread may be the one that fails. */
static struct guard own_guard, *guard = &own_guard;
static pthread_mutex_t in_use = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void fatal_share_terminal(void)
{
	void *shared = mmap(NULL, sizeof(*guard), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (shared != MAP_FAILED)
		guard = shared;
}

void fatal_guard_terminal(int fd, const struct termios *modes, const char *reset)
{
	guard->fd = fd;
	guard->modes = *modes;
	snprintf(guard->reset, sizeof(guard->reset), "%s", reset);
	guard->active = true;
}

void fatal_release_terminal(void)
{
	guard->active = false;
}

static void say(int fd, const char *text)
{
	if (write(fd, text, strlen(text)) < 0)
		return; /* There is nowhere left to report it. */
}

void fatal_restore_terminal(void)
{
	int foreground;

	if (!atomic_exchange(&guard->active, false))
		return;
	say(guard->fd, guard->reset);
	/* A shell that has taken the terminal back has set the modes that it wants. */
	foreground = tcgetpgrp(guard->fd);
	if (foreground < 0 || foreground == getpgrp())
		tcsetattr(guard->fd, TCSAFLUSH, &guard->modes);
}

void fatal_defer(void)
{
	pthread_mutex_lock(&in_use);
}

void fatal_allow(void)
{
	pthread_mutex_unlock(&in_use);
}

void fatal_exit(const char *message)
{
	fatal_defer();
	fatal_restore_terminal();
	say(STDERR_FILENO, message);
	_exit(1);
}
