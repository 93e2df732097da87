/* Finds separate debug files, in the process's root and then in ours. */
#pragma once

#include "common/symbols/image.h"

/* `path` is where the process has the binary. */
bool debugfile_open(struct image *debug, const struct image *binary, int pid, const char *path,
		    enum purpose purpose);
/* The file that `user->shared_path` stands for. */
bool debugfile_open_shared(struct image *shared, const struct image *user, int pid,
			   const char *path);
