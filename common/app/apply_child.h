/*
 * The screen's way to apply advice: it runs `numatop --apply` and shows what that says. So the
 * screen keeps its own scope and intervals, and waits for nothing.
 */
#pragma once

#include "common/app/options.h"

/* It starts zeroed, but for an `fd` of -1. */
struct apply_child {
	int pid;
	int fd;		/* Readable when there is more to read; -1 unless it runs. */
	VEC(char) said; /* By all that have run. It is text, once it has any. */
	size_t latest;	/* Where the words of the last to run begin. */
};

/* For the service of that process. Does nothing while one runs. */
void apply_child_start(struct apply_child *child, const struct options *options, int pid);
void apply_child_read(struct apply_child *child);
/* What the last to run has said; or NULL. It lasts until the next call. */
const char *apply_child_text(const struct apply_child *child);
/* Has it take back a step that is not judged yet, and prints all that was said. */
void apply_child_finish(struct apply_child *child);
