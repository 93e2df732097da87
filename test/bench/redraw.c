/*
 * bench-redraw READY END 'KEY...' COMMAND...: runs a full-screen program on a terminal of its own.
 * Once that has shown READY, presses the keys in turn, over and over, and prints for each the
 * milliseconds until the last byte of the redraw. Every key has to change the screen, or the next
 * refresh is taken for its redraw. END is a number of seconds, or a text to go on until.
 * FIRST in the environment is typed at the start, for a READY that takes keys to reach.
 */
#include "common/util/alloc.h"
#include "common/util/clock.h"

#include <err.h>
#include <poll.h>
#include <pty.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utmp.h>

/* A long recording has to be indexed first. */
#define START_MS 300000

enum { ROWS = 50, COLUMNS = 200, TIMEOUT_MS = 30000, QUIET_MS = 3, REST_MS = 10, OVERLAP = 256 };

struct pty {
	int master, slave;
	const char *wanted;
	bool seen;
	char output[1 << 16]; /* The last OVERLAP bytes stay, for a text that two reads divide. */
};

static pid_t start(struct pty *terminal, char **command)
{
	pid_t child;

	if (openpty(&terminal->master, &terminal->slave, NULL, NULL,
		    &(struct winsize){ .ws_row = ROWS, .ws_col = COLUMNS }))
		err(EXIT_FAILURE, "cannot open a terminal");
	child = fork();
	if (child < 0)
		err(EXIT_FAILURE, "cannot fork");
	if (child)
		return child;
	close(terminal->master);
	setenv("TERM", "xterm-256color", 1);
	unsetenv("LINES");
	unsetenv("COLUMNS");
	if (login_tty(terminal->slave) == 0)
		execvp(*command, command);
	err(EXIT_FAILURE, "cannot run %s", *command);
}

static bool is_readable(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, timeout_ms) > 0;
}

/* Returns whether there was any in time. */
static bool read_output(struct pty *terminal, int timeout_ms)
{
	char *output = terminal->output;
	ssize_t got;

	if (!is_readable(terminal->master, timeout_ms))
		return false;
	got = read(terminal->master, output + OVERLAP, sizeof(terminal->output) - OVERLAP);
	if (got <= 0)
		err(EXIT_FAILURE, "cannot read the terminal");
	if (terminal->wanted &&
	    memmem(output, OVERLAP + (size_t)got, terminal->wanted, strlen(terminal->wanted)))
		terminal->seen = true;
	memmove(output, output + got, OVERLAP);
	return true;
}

static const char *bytes_of(const char *key)
{
	static const char *const names[][2] = { { "Enter", "\r" },
						{ "Home", "\033OH" },
						{ "End", "\033OF" },
						{ "PgUp", "\033[5~" },
						{ "PgDn", "\033[6~" } };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(key, names[i][0]) == 0)
			return names[i][1];
	return key;
}

static double time_key(struct pty *terminal, const char *key)
{
	const char *bytes = bytes_of(key);
	uint64_t pressed, drawn;

	while (read_output(terminal, REST_MS))
		continue;
	pressed = clock_now();
	if (write(terminal->master, bytes, strlen(bytes)) < 0)
		err(EXIT_FAILURE, "cannot press %s", key);
	/* What comes while the key is still unread is a refresh that was under way. */
	do {
		if (!read_output(terminal, TIMEOUT_MS))
			errx(EXIT_FAILURE, "key %s changed nothing", key);
	} while (is_readable(terminal->slave, 0));
	do
		drawn = clock_now();
	while (read_output(terminal, QUIET_MS));
	return (double)(drawn - pressed) / NS_PER_MS;
}

static void await_text(struct pty *terminal, const char *text)
{
	const uint64_t deadline = clock_now() + START_MS * NS_PER_MS;

	terminal->wanted = text;
	while (!terminal->seen)
		if (!read_output(terminal, TIMEOUT_MS) || clock_now() > deadline)
			errx(EXIT_FAILURE, "the screen never showed '%s'", text);
	terminal->seen = false;
}

static void press_keys(struct pty *terminal, const char *keys, const char *end)
{
	const uint64_t seconds = strtoull(end, NULL, 10);
	const uint64_t deadline =
		clock_now() + (seconds ? seconds * NS_PER_S : TIMEOUT_MS * NS_PER_MS);

	terminal->wanted = seconds ? NULL : end;
	while (!terminal->seen && clock_now() < deadline) {
		AUTO_FREE char *copy = xstrdup(keys);

		for (char *rest = copy, *key; !terminal->seen && (key = strsep(&rest, " "));)
			printf("%.2f\n", time_key(terminal, key));
	}
	if (terminal->wanted && !terminal->seen)
		errx(EXIT_FAILURE, "the screen never showed '%s'", end);
}

/* After an error, the program ends because its terminal has hung up. */
int main(int argc, char **argv)
{
	struct pty terminal = { 0 };
	pid_t child;

	if (argc < 5)
		errx(EXIT_FAILURE, "usage: bench-redraw READY END 'KEY...' COMMAND...");
	child = start(&terminal, argv + 4);
	if (getenv("FIRST") && write(terminal.master, getenv("FIRST"), strlen(getenv("FIRST"))) < 0)
		err(EXIT_FAILURE, "cannot type");
	await_text(&terminal, argv[1]);
	press_keys(&terminal, argv[3], argv[2]);
	close(terminal.master);
	waitpid(child, NULL, 0);
	return EXIT_SUCCESS;
}
