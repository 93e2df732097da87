/* A file that is replaced whole, so that its reader never sees a part of it. */
#pragma once

#include "common/util/error.h"

/* Whether it could be replaced. Changes nothing. */
int textfile_check(const char *path, struct error *error);
/* Closes the buffer. The new file is readable by all. */
int textfile_replace(const char *path, struct membuf *buffer, struct error *error);
