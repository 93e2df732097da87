/*
 * Signals arrive as readable descriptors. A thread of its own takes those that end the program, so
 * that they do end it, whatever the other threads are waiting for.
 */
#pragma once

#include "common/collect/command.h"

#include <pthread.h>

struct signals {
	int conclude; /* Readable once the run is to end with its summary. */
	int quit;     /* Stays readable once nothing is to be waited for any more. */
	int other;    /* SIGCHLD; and for a screen SIGWINCH, SIGTSTP and SIGCONT. */
	/* While this is set, the first signal asks for the summary, and only a second to quit. */
	atomic_bool may_conclude;
	_Atomic enum interruption interruption; /* By the first signal. */

	atomic_bool quitting;
	atomic_int command; /* Its pid, or 0. */
	sigset_t endings;
	timer_t timer;
	pthread_t thread;
	bool started;
};

/* Before any other thread is started. */
int signals_open(struct signals *signals, bool screen, struct error *error);
/* Accepts one that is zeroed, but for descriptors of -1. */
void signals_close(struct signals *signals);

/*
 * If the program is held up, it sends this process SIGTERM: soon after `seconds` unless that is
 * 0, or when it has to leave by force. A pid of 0 takes that back.
 */
void signals_guard_command(struct signals *signals, int pid, double seconds);
/* Makes `quit` readable. The program then has a few seconds to end by itself. */
void signals_quit(struct signals *signals);
/* The next of the other signals, or 0. */
int signals_next(const struct signals *signals);
