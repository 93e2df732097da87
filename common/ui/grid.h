/* Draws any table in the lines that it is given, with as many columns as the width allows. */
#pragma once

#include "common/ui/terminal.h"
#include "common/view/table.h"

struct cursor {
	size_t first, selected; /* Positions in the table's rows. */
};

struct grid_column {
	const struct slot *slot;
	int x, width;
};

/* Where things were drawn, for the keys and clicks that follow. */
struct grid {
	int top, height; /* Of the rows, under the titles. */
	struct grid_column columns[COL_COUNT];
	size_t count;
};

/* The titles go on line `top`, and rows up to before `bottom`. Scrolls to keep the selection. */
void grid_draw(struct grid *grid, const struct terminal *terminal, const struct table *table,
	       struct cursor *cursor, int top, int bottom);
