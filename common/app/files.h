/* The files that a run writes: see outfile.h. */
#pragma once

#include "common/app/run.h"

/* Where numatop is itself one of several ranks, puts that into each file's name, and says so. */
void files_name_by_rank(struct options *options);
/* Touches none of them. */
int files_open(struct run *run, struct error *error);
/* Begins the log and the recording. The others begin with their first table. */
int files_begin(struct run *run, struct error *error);
/* Keeps an earlier error. Unless the collector has `stopped`, the recording is left as it is. */
int files_close(struct run *run, int status, bool stopped, struct error *error);
void files_settle(struct run *run, bool succeeded);
