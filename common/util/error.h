/* A failure travels up as a negative errno, with one sentence for main() to print. */
#pragma once

#include "common/util/alloc.h"

#include <errno.h>

/* Beyond every real errno: no source works on this machine. */
#define ENO_SOURCE 4096

struct error {
	char text[512];
	/* For --probe, from error_blame(); else NULL and 0. */
	const char *cause;
	size_t remedy; /* Where in the text it starts. */
};

/* Returns -code. */
int error_set(struct error *error, int code, const char *format, ...) PRINTF(3, 4);

/*
 * After error_set(): names who is likely to blame, in a word, and appends ": " and the remedy if
 * there is one. Returns `status`.
 */
int error_blame(int status, struct error *error, const char *cause, const char *remedy);

/* Writes "numatop: MESSAGE" to stderr as one inert line. */
void error_print(const char *message);
