/* The remote share that a run would have on more nodes. The manual has the assumptions. */
#pragma once

#include "common/table/table.h"

/* With --what-if, adds each use of an object to the row that `find` gives it, once that has its
 * sums. */
void what_if_fold(struct table *table, row_finder *find);
/* Why the table's total has no figure, or such wide bounds; NULL if more samples would help. */
const char *what_if_why_unsure(const struct table *table);
