/* --sort, --rows and --columns: which part of each table batch mode prints. */
#pragma once

#include "common/app/options.h"

/* Once the views are known: refuses a key that none of them has. */
int shaping_check(const struct options *options, struct error *error);
/* Sets the query's order, rows and columns. `slots` has to outlive it. */
void shaping_apply(const struct options *options, struct query *query,
		   struct slot slots[COL_COUNT]);
