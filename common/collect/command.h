/* The command after "--": forked early, and held back until everything is ready to watch it. */
#pragma once

#include "common/collect/journal.h"

#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>

struct command {
	int pid; /* 0 if there is none. */
	const char *name;
	int gate;   /* A socket: one byte lets it go, and an errno comes back if exec fails. */
	int output; /* Holds what it would have written over the screen, or -1. */
};

/* What we were started with, and have changed since. The command gets it back. */
struct inherited {
	sigset_t signal_mask;
	struct rlimit open_files;
	const struct journal_reader *journal; /* If it is to report its allocations; else NULL. */
};

int command_prepare(struct command *command, char *const *argv, const struct inherited *inherited,
		    bool under_screen, struct error *error);
int command_release(struct command *command, struct error *error);

/* Ctrl-C reaches the command by itself; a SIGINT from another process may not have. */
enum interruption { NOT_INTERRUPTED, INTERRUPTED_BY_TERMINAL, INTERRUPTED_BY_PROCESS };

/* Does not reap it, so that its run time can still be read. */
bool command_has_ended(const struct command *command);
/*
 * Reaps it and prints its held output. Returns its exit status as a shell would. One that is
 * still running is sent SIGTERM, and gives 0; but after an interruption it first gets time to end
 * by itself, and its status counts either way.
 */
int command_finish(struct command *command, enum interruption interruption);
