/* A file that we write: checked early, emptied late, and never left short without a word. */
#pragma once

#include "common/util/error.h"

#include <stdbool.h>

struct outlet {
	int fd; /* -1 if there is none. */
	const char *path;
	bool created; /* By us, and not yet used. */
};

/* Opens it and leaves what it holds. `purpose` completes "Cannot open 'F' for ...". */
int outlet_open(struct outlet *outlet, const char *path, const char *purpose, struct error *error);
/* The same for one that holds addresses: if it is new, only its owner may read it. */
int outlet_open_private(struct outlet *outlet, const char *path, const char *purpose,
			struct error *error);
bool outlet_same_file(const struct outlet *a, const struct outlet *b);
/* Empties it, now that nothing can stop the run from starting. */
int outlet_begin(struct outlet *outlet, struct error *error);
/*
 * Closes the buffer and writes all of it. Returns -EINTR if `quit_fd` becomes readable while a
 * reader is stalling, and -EPIPE if the reader has gone.
 */
int outlet_send(const struct outlet *outlet, struct membuf *buffer, int quit_fd,
		struct error *error);
/* Removes a file that we created and never began. */
int outlet_close(struct outlet *outlet, struct error *error);
