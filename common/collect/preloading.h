/* Where our two libraries are, and what the user is told when they stay out of a program. */
#pragma once

#include "common/util/error.h"
#include "preload/journal.h"

/* Sets `folder`, which the caller frees even if this fails. */
int preloading_find_folder(char **folder, struct error *error);
/* Prints one line, or nothing if every program got the library. */
void preloading_warn(const struct journal_absences *absences);
