/* The help page: made from the routes and columns of the window that is open. */
#pragma once

#include "common/table/table.h"
#include "common/ui/terminal.h"

/* Draws from line `*first` of the page, which it keeps within bounds. */
void help_draw(const struct terminal *terminal, const struct table *table,
	       const struct snapshot *latest, bool seeks, int *first);
