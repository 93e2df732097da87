/* The options of --migrate, and its place in a run. */
#pragma once

#include "common/app/run.h"

/* Once all options are read. */
int migration_check(const struct options *options, struct error *error);

/* The run's migrator, made on first use. Without one the last two calls do nothing. */
struct migrator *migration_begin(struct run *run);
/* For --migrate. Refuses while someone else has the journal. */
int migration_include_all(struct run *run, struct error *error);
/* In batch mode its news goes to stderr. Returns -EINTR if told to quit while that is stalled. */
int migration_take(struct run *run, const struct snapshot *snapshot);
/* Prints the totals on stderr. Returns false as migrator_free() does. */
bool migration_end(struct run *run);
