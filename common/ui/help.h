/* The help page: made from the routes and columns of the window that is open. */
#pragma once

#include "common/ui/terminal.h"
#include "common/view/table.h"

/* Draws from line `*first` of the page, which it keeps within bounds. */
void help_draw(const struct terminal *terminal, const struct table *table, int *first);
