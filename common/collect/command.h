/* The command after "--": forked early, and held back until everything is ready to watch it. */
#pragma once

#include "common/collect/journal.h"
#include "common/collect/relay.h"

#include <signal.h>
#include <sys/resource.h>

struct command {
	int pid; /* 0 if there is none. */
	const char *name;
	int gate; /* A socket: one byte lets it go, and an errno comes back if exec fails. */
	bool released;
	struct relay relay;
};

/* What we were started with, and have changed since. The command gets it back. */
struct inherited {
	sigset_t signal_mask;
	struct rlimit open_files;
	const struct journal_reader *journal; /* If it is to report its allocations; else NULL. */
};

/* What we write to stdout, which decides where the command's output goes. */
enum stdout_use {
	STDOUT_UNUSED,
	STDOUT_TEXT,
	STDOUT_SCREEN,
	STDOUT_RECORDING, /* The command's output would damage it, and goes to stderr. */
};

int command_prepare(struct command *command, char *const *argv, const struct inherited *inherited,
		    enum stdout_use use, struct error *error);
int command_release(struct command *command, struct error *error);

enum interruption {
	NOT_INTERRUPTED,
	INTERRUPTED_TO_END,	 /* By SIGTERM, or the like. */
	INTERRUPTED_BY_HANGUP,	 /* The command is to take it as it would alone. */
	INTERRUPTED_BY_TERMINAL, /* Ctrl-C reaches the command by itself. */
	INTERRUPTED_BY_PROCESS,	 /* A SIGINT from another process may not have. */
};

/* Does not reap it, so that its run time can still be read. */
bool command_has_ended(const struct command *command);
/* It has ended with a status other than 0, or by a signal. */
bool command_has_failed(const struct command *command);
/*
 * Returns its exit status as a shell would. One that is still running is sent SIGTERM, sets
 * `cut_short` and gives 0; but after a SIGINT it first gets time to end by itself, and its status
 * counts either way.
 */
int command_finish(const struct command *command, enum interruption interruption, bool *cut_short);
