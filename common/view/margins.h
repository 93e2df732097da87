/* How sure a figure is, for judging it against a limit or against another run's. */
#pragma once

#include "common/view/table.h"

struct estimate {
	double value, margin; /* At 95%. Both are NAN if it has too few samples. */
};

/* Those that have a margin. The list ends with COL_NONE. */
const enum column_id *margins_columns(void);
struct estimate margins_estimate(enum column_id column, const struct table *table,
				 const struct row *row);
/* What a run is judged by: its remote share, true or supposed; or on one node its stalls or
 * latency. */
enum column_id margins_main_column(const struct table *table);
