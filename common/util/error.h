/* A failure travels up as a negative errno, with one sentence for main() to print. */
#pragma once

#include "common/util/alloc.h"

/* Beyond every real errno: no source works on this machine. */
#define ENO_SOURCE 4096

struct error {
	char text[512];
};

/* Returns -code. */
int error_set(struct error *error, int code, const char *format, ...) PRINTF(3, 4);

/* Writes "numatop: MESSAGE" to stderr as one inert line. */
void error_print(const char *message);
