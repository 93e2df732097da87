/* Finds separate debug files, under `root` and then under ours. */
#pragma once

#include "common/symbols/image.h"

/* `path` is where the process has the binary. */
bool debugfile_open(struct image *debug, const struct image *binary, const char *root,
		    const char *path, enum purpose purpose);
/* The file that `user->shared_path` stands for. */
bool debugfile_open_shared(struct image *shared, const struct image *user, const char *root,
			   const char *path);
