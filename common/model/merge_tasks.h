/*
 * While intervals accumulate, tasks that have exited keep their rows. Past a limit, the lightest
 * are merged into one task for each name, which has the sums of their figures. Ranks stay apart,
 * and so do seats.
 */
#pragma once

#include "common/model/aggregates.h"

#define MOST_EXITED_PROCESSES 1024
#define MOST_EXITED_THREADS 4096
/* Merged processes and threads together. Past this many, further names become "[other]". */
#define MOST_MERGED_TASKS 1024

/* No sample may be on its way to the aggregates. tasks_collect() frees those that were merged. */
void merge_exited_tasks(struct tasks *tasks, struct aggregates *aggregates);
