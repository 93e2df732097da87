/* Adds up stored periods into a snapshot. */
#pragma once

#include "common/history/periods.h"

/*
 * Figures of another source, or of other nodes, cannot be added to those of the last period, so
 * such periods are taken off the list, which is not empty. Each process has one thread, which
 * stands for all. Returns NULL after a failure.
 */
struct snapshot *sums_load(struct database *database, struct period_rows *periods,
			   const struct scope *scope);
/* Of what two rows of a process did. The names stay as they are. */
void sums_add_usage(struct snap_task *sum, const struct snap_task *more);
void sums_add_moment(struct moment *moment, const struct topology *topology,
		     const struct cell *cell);
