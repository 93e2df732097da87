/* Draws any table in the lines that it is given, with as many columns as the width allows. */
#pragma once

#include "common/table/table.h"
#include "common/ui/terminal.h"

/*
 * What a window remembers of its columns, so that they hold still from one refresh to the next:
 * none shrinks, and one that was crowded out stays out. A new width or sort order starts afresh.
 */
struct column_memory {
	int terminal_width;
	enum column_id sorted_by;
	int widest[COL_COUNT];
	bool crowded_out[COL_COUNT];
};

struct cursor {
	size_t first, selected; /* Positions in the table's rows. */
	struct column_memory columns;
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

/* Chooses and places the columns for `height` rows from the cursor's first. */
void grid_lay_out(struct grid *grid, const struct table *table, struct cursor *cursor, int width,
		  size_t height);
bool grid_has_column(const struct grid *grid, enum column_id id);
/* The titles go on line `top`, and rows up to before `bottom`. Scrolls to keep the selection. */
void grid_draw(struct grid *grid, const struct terminal *terminal, const struct table *table,
	       struct cursor *cursor, int top, int bottom);
