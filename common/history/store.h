/* Writes the rows of one period, from a live interval or from a sum. */
#pragma once

#include "common/history/results.h"

struct storing {
	struct period_row period;
	uint64_t serial_base;  /* Is added to each serial number. */
	bool arguments;	       /* Command lines are kept. */
	struct leases *leases; /* NULL for a sum. */
};

void store_period(struct database *database, const struct storing *storing,
		  const struct snapshot *snapshot, const struct results *results);
/* For a time whose periods are stored already. */
void store_late_results(struct database *database, const struct results *results);
/* Removes the periods that start in that time, but not the names that they use. */
void store_remove(struct database *database, struct period span);
