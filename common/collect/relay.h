/*
 * A small process that passes on the command's output where that shares stdout with ours. It lives
 * as long as anything can write to it, so the output outlasts whatever happens to numatop.
 *
 * While the screen is open, it holds the output back in a temporary file. If stdout is a pipe whose
 * reader leaves once we have printed to it, the output goes on to stderr.
 */
#pragma once

#include "common/util/error.h"

struct relay {
	int input;   /* For the command to write to. */
	int control; /* Readable when the relay cannot hold more; -1 if there is no relay. */
	bool shared;
};

int relay_start(struct relay *relay, bool under_screen, struct error *error);
/* Before we print to stdout. */
void relay_share(struct relay *relay);
/* Why `control` is readable. */
int relay_failure(const struct relay *relay, struct error *error);
/*
 * Has it stop holding, and waits until what was written so far has been passed on: once `quit_fd`
 * is readable, only for a moment.
 */
void relay_flush(const struct relay *relay, int quit_fd);
