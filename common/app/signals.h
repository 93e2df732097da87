/* Signals arrive as readable descriptors, in one thread. Open them before any other is started. */
#pragma once

#include "common/collect/command.h"
#include "common/util/error.h"

#include <signal.h>
#include <stdbool.h>

struct signals {
	int quit;  /* Stays readable once the program has been told to end. */
	int other; /* SIGCHLD; and for a screen SIGWINCH, SIGTSTP and SIGCONT. */
};

int signals_open(struct signals *signals, bool screen, struct error *error);
void signals_close(const struct signals *signals);
/* Whether the program was told to end by SIGINT, and by whom. It takes the signal. */
enum interruption signals_interruption(const struct signals *signals);
/* The next of the other signals, or 0. */
int signals_next(const struct signals *signals);
