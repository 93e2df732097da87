/* A file that we write: checked early, emptied late, and never left short without a word. */
#pragma once

#include "common/util/error.h"

#include <stdbool.h>

struct outfile {
	int fd; /* -1 if there is none. */
	const char *path;
	bool created; /* By us, and not yet used. */
};

/* Opens it and leaves what it holds. `purpose` completes "Cannot open 'F' for ...". */
int outfile_open(struct outfile *outfile, const char *path, const char *purpose,
		 struct error *error);
/* The same for one that holds addresses: if it is new, only its owner may read it. */
int outfile_open_private(struct outfile *outfile, const char *path, const char *purpose,
			 struct error *error);
bool outfile_same_file(const struct outfile *a, const struct outfile *b);
/* Empties it, now that nothing can stop the run from starting. */
int outfile_begin(struct outfile *outfile, struct error *error);
/*
 * Closes the buffer and writes all of it. Returns -EINTR if `quit_fd` becomes readable while a
 * reader is stalling, and -EPIPE if the reader has gone.
 */
int outfile_send(const struct outfile *outfile, struct membuf *buffer, int quit_fd,
		 struct error *error);
/* Removes a file that we created and never began. */
int outfile_close(struct outfile *outfile, struct error *error);
