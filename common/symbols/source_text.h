/* A line of a source file. */
#pragma once

#include "common/symbols/symbols.h"
#include "common/util/arena.h"

#include <time.h>

/*
 * Without its indentation; NULL if it cannot be had. Another user's program can name any file, so
 * that has to be ours or readable by all. One that has changed since the program was `built` may
 * no longer have that line there.
 */
const char *source_text_read(const char *root, const struct source_line *line, time_t built,
			     struct arena *text);
