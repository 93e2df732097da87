#include "common/util/fatal.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Global, because any thread may be the one that fails. */
static struct {
	atomic_bool guarded;
	int fd;
	struct termios modes;
	char reset[128];
} terminal;

void fatal_guard_terminal(int fd, const struct termios *modes, const char *reset)
{
	terminal.fd = fd;
	terminal.modes = *modes;
	snprintf(terminal.reset, sizeof(terminal.reset), "%s", reset);
	terminal.guarded = 1;
}

void fatal_release_terminal(void)
{
	terminal.guarded = 0;
}

static void say(int fd, const char *text)
{
	if (write(fd, text, strlen(text)) < 0)
		return; /* There is nowhere left to report it. */
}

void fatal_exit(const char *message)
{
	if (terminal.guarded) {
		say(terminal.fd, terminal.reset);
		tcsetattr(terminal.fd, TCSAFLUSH, &terminal.modes);
	}
	say(STDERR_FILENO, message);
	_exit(1);
}
