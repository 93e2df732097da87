/* The matrix view on the screen. */
#pragma once

#include "common/ui/grid.h"

/* Draws from line `top` up to before `bottom`. The selected pair is described underneath. */
void heatmap_draw(struct grid *grid, const struct terminal *terminal, const struct table *table,
		  const struct cursor *cursor, int top, int bottom);
/* How many pairs there are on one of its lines. */
size_t heatmap_across(const struct table *table);
