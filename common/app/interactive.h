/* The one loop that owns the terminal: keys, signals and new snapshots. */
#pragma once

#include "common/app/run.h"

/* Returns -EINTR or -EPIPE for an orderly early end. */
int interactive_run(struct run *run, struct error *error);
