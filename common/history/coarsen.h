/* Makes room in a history: old periods are summed into longer ones, and only the coarsest go. */
#pragma once

#include "common/history/database.h"

/* Takes one small step. Returns how many periods are left, or 0 if it can take none. */
int64_t coarsen_step(struct database *database);
