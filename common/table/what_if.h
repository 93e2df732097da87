/* The remote share that a run would have on more nodes. The manual has the assumptions. */
#pragma once

#include "common/table/table.h"

/* With --what-if, adds each use of an object to the row that `find` gives it, once that has its
 * sums. */
void what_if_fold(struct table *table, row_finder *find);
