/* Which of our two libraries a command is to get, and where that is. */
#pragma once

#include "common/util/error.h"

/* Sets `library`, which the caller frees even if this fails. */
int preloading_find_library(char *const *argv, char **library, struct error *error);
