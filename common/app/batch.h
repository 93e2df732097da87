/* Batch mode: each snapshot goes to the output, and to the dump. */
#pragma once

#include "common/app/run.h"

/* Returns -EINTR or -EPIPE for an orderly early end. */
int batch_run(struct run *run, struct error *error);
