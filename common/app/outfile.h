/*
 * A file that we write. Nothing is touched until it is begun, only its owner may read it, and the
 * file that it replaces is kept aside until the run has succeeded.
 */
#pragma once

#include "common/util/error.h"

#include <sys/stat.h>

/* One that is not wanted is zeroed, but for an `fd` of -1. */
struct outfile {
	int fd;		  /* Until it is begun: the old file, or -1 if there is none. */
	const char *path; /* NULL for stdout. */
	bool wanted;
	char *place; /* The regular file that it is to be; or NULL. */
	char *aside; /* The name that the old file has meanwhile, or NULL. */
	bool begun;
};

/* Whether the path is "-", or names the file or pipe that stdout is. Accepts NULL. */
bool outfile_is_stdout(const char *path);
/* Checks that it can be written. `purpose` completes "Cannot open 'F' for ...". */
int outfile_open(struct outfile *outfile, const char *path, const char *purpose,
		 struct error *error);
/* Whether writing it would change the regular file at that path, which need not exist yet. */
bool outfile_is_at(const struct outfile *outfile, const char *path);
/* Makes the new file, for those who write to `fd` themselves. */
int outfile_begin(struct outfile *outfile, struct error *error);
/*
 * Closes the buffer and writes all of it, having begun the file if need be. Returns -EINTR if
 * `quit_fd` becomes readable while a reader is stalling, and -EPIPE if the reader has gone.
 */
int outfile_send(struct outfile *outfile, struct membuf *buffer, int quit_fd, struct error *error);
/* Reports errno as that of a write. */
int outfile_failure(const struct outfile *outfile, struct error *error);

int outfile_close(struct outfile *outfile, struct error *error);
/* After that. If the run failed, the old file comes back, and a line says where the new one is. */
void outfile_settle(struct outfile *outfile, bool succeeded);
