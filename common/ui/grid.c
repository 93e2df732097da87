#include "common/ui/grid.h"

#include "common/export/print.h"
#include "common/util/text.h"

#define UPRIGHT_WIDTH 39
#define LEAST_FOOTNOTE 12
/* Command lines cost a scan of /proc, so only a terminal with room to spare has them. */
#define WIDE_TERMINAL 170

struct column_candidate {
	const struct slot *slot;
	int width, wanted; /* Text can make do with less than it wants. */
	bool shown;
};

/* The dump and piped text give a node's memory in GiB, and the screen in a unit that fits. */
static char *format_cell(const struct slot *slot, struct value value)
{
	if (column_get(slot->column)->unit == UNIT_GIB)
		return value_format(value, UNIT_BYTES, 0);
	return slot_format(slot, value);
}

static struct column_candidate measure(const struct table *table, const struct slot *slot,
				       size_t first, size_t end)
{
	const int least =
		MAX(column_get(slot->column)->width,
		    text_width(slot_title(table, slot)) + (slot->column == table->sorted_by));
	int wanted = least;

	for (size_t i = first; i < end; i++) {
		AUTO_FREE char *text =
			format_cell(slot, column_read(slot->column, table, table->rows.items[i]));

		wanted = MAX(wanted, text_width(text));
	}
	return (struct column_candidate){ slot, column_is_text(slot->column) ? least : wanted,
					  wanted, false };
}

/* Returns the room that is left. */
static int widen(struct column_candidate *candidate, int room, int most)
{
	const int more = MIN(MIN(candidate->wanted - candidate->width, most), room);

	if (!candidate->shown || more <= 0)
		return room;
	candidate->width += more;
	return room - more;
}

/* How much cut text may grow once a rank is placed. One long path must not take all the room. */
static int text_allowance(enum column_id id, enum rank rank, int width)
{
	if (rank == RANK_DETAIL)
		return width;
	/* Processes with long names come and go, and must not take columns with them. */
	if (rank == RANK_VITAL || id == COL_COMM || id == COL_PROCESS_CMDLINE)
		return 0;
	return rank == RANK_MAIN ? MIN(width / 5, 20) : width / 5;
}

static void recall_width(struct column_candidate *candidate, struct column_memory *memory)
{
	const enum column_id id = candidate->slot->column;

	candidate->wanted = memory->widest[id] = MAX(candidate->wanted, memory->widest[id]);
	if (!column_is_text(id))
		candidate->width = candidate->wanted;
}

static void choose_columns(struct column_candidate *candidates, size_t count,
			   const struct table *table, struct column_memory *memory)
{
	const int width = memory->terminal_width;
	int room = width + 1;

	for (enum rank rank = RANK_VITAL; rank < RANK_DATA; rank++) {
		for (size_t i = 0; i < count; i++) {
			const struct slot *slot = candidates[i].slot;
			bool *crowded_out = &memory->crowded_out[slot->column];

			if ((slot->column == table->sorted_by ? RANK_VITAL : slot->rank) != rank)
				continue;
			*crowded_out |= candidates[i].width >= room;
			candidates[i].shown = !*crowded_out;
			if (candidates[i].shown)
				room -= candidates[i].width + 1;
		}
		for (size_t i = 0; i < count; i++)
			room = widen(&candidates[i], room,
				     text_allowance(candidates[i].slot->column, rank, width));
	}
}

void grid_lay_out(struct grid *grid, const struct table *table, struct cursor *cursor, int width,
		  size_t height)
{
	const size_t end = MIN(table->rows.count, cursor->first + height);
	struct column_memory *memory = &cursor->columns;
	struct column_candidate candidates[COL_COUNT];
	size_t count = 0;
	int x = 0;

	if (memory->terminal_width != width || memory->sorted_by != table->sorted_by)
		*memory = (struct column_memory){ width, table->sorted_by };
	for (const struct slot *slot = table->slots; slot->column; slot++) {
		if (!slot_is_offered(table, slot) ||
		    (slot->column == COL_PROCESS_CMDLINE && width < WIDE_TERMINAL))
			continue;
		candidates[count] = measure(table, slot, cursor->first, end);
		recall_width(&candidates[count++], memory);
	}
	choose_columns(candidates, count, table, memory);

	grid->count = 0;
	for (size_t i = 0; i < count; i++) {
		if (!candidates[i].shown)
			continue;
		grid->columns[grid->count++] =
			(struct grid_column){ candidates[i].slot, x, candidates[i].width };
		x += candidates[i].width + 1;
	}
}

bool grid_has_column(const struct grid *grid, enum column_id id)
{
	for (size_t i = 0; i < grid->count; i++)
		if (grid->columns[i].slot->column == id)
			return true;
	return false;
}

/* A path loses its start, and other text its end. */
static void put_cut(struct pen *pen, enum ink ink, enum column_id id, const char *text, int width)
{
	if (column_get(id)->unit == UNIT_PATH)
		pen_printf(pen, ink, "..%s", text_tail(text, width - 2));
	else
		pen_printf(pen, ink, "%.*s..", (int)text_fit(text, width - 2), text);
}

static void draw_cell(struct pen *pen, const struct grid_column *column, enum ink gap, enum ink ink,
		      const char *text)
{
	const enum column_id id = column->slot->column;
	const int spare = column->width - text_width(text);

	pen_fill(pen, gap, column->x + (column_is_left_aligned(id) ? 0 : spare));
	if (spare >= 0)
		pen_put(pen, ink, text);
	else
		put_cut(pen, ink, id, text, column->width);
}

static void draw_titles(const struct grid *grid, struct pen pen, const struct table *table)
{
	for (const struct grid_column *column = grid->columns; column < grid->columns + grid->count;
	     column++) {
		const bool sorted = column->slot->column == table->sorted_by;
		AUTO_FREE char *title =
			xasprintf("%s%s", sorted ? "*" : "", slot_title(table, column->slot));

		draw_cell(&pen, column, INK_HEADING, sorted ? INK_SORTED : INK_HEADING, title);
	}
	pen_fill(&pen, INK_HEADING, COLS);
}

static void draw_node_bar(struct pen *pen, struct value value, const char *text)
{
	for (int cell = 0; text[cell]; cell++) {
		const bool local = value.local[value_bar_node(value, cell)];

		pen_printf(pen, local ? INK_LOCAL_HEAT + 1 : INK_REMOTE_HEAT + 2, "%c", text[cell]);
	}
}

static void draw_row(const struct grid *grid, struct pen pen, const struct table *table,
		     const struct row *row, bool selected)
{
	const enum ink gap = selected ? INK_SELECTED : INK_PLAIN;

	for (const struct grid_column *column = grid->columns; column < grid->columns + grid->count;
	     column++) {
		const struct value value = column_read(column->slot->column, table, row);
		AUTO_FREE char *text = format_cell(column->slot, value);
		const enum unit unit = column_get(column->slot->column)->unit;
		enum ink ink = row_has_exited(row) ? INK_FAINT : ink_for(value);

		/* Reversed, an alarm would lose its colour and bars would hang upside down. */
		if (selected && ink != INK_HIGH && ink != INK_RAISED &&
		    !(value.series && !unit_is_by_node(unit)))
			ink = INK_SELECTED;
		if (unit == UNIT_BAR && value.known && value.local) {
			pen_fill(&pen, gap, column->x);
			draw_node_bar(&pen, value, text);
		} else {
			draw_cell(&pen, column, gap, ink, text);
		}
	}
	pen_fill(&pen, gap, COLS);
}

static void draw_footnote(struct pen pen, const struct table *table, const struct row *row)
{
	for (const enum column_id *id = table->query.view->footnote; *id; id++) {
		const struct value value = column_read(*id, table, row);
		AUTO_FREE char *text = column_format(*id, value);
		const char *title = column_get(*id)->title;
		const int room = pen.end - pen.x - text_width(title) - 1;

		if (!value.known || room < MIN(text_width(text), LEAST_FOOTNOTE))
			continue;
		pen_printf(&pen, INK_LABEL, "%s ", title);
		if (text_width(text) <= room)
			pen_printf(&pen, INK_PLAIN, "%s  ", text);
		else
			put_cut(&pen, INK_PLAIN, *id, text, room);
	}
}

/* The selected row's long texts, upwards from `bottom`. Returns the line on which they start. */
static int draw_paragraphs(const struct terminal *terminal, const struct table *table,
			   const struct row *row, int top, int bottom)
{
	VEC(struct paragraph_line {
		enum column_id id;
		bool first;
		char *text;
	}) lines = { 0 };
	int start, indent = 0;

	for (const enum column_id *id = table->query.view->paragraphs; *id; id++)
		indent = MAX(indent, text_width(column_get(*id)->title) + 1);
	for (const enum column_id *id = table->query.view->paragraphs; *id; id++) {
		const struct value value = column_read(*id, table, row);
		AUTO_FREE char *text = column_format(*id, value);

		if (!value.known && column_get(*id)->optional)
			continue;
		for (const char *rest = text; *rest; rest += *rest == ' ') {
			const size_t length = text_wrap(rest, COLS - indent);

			vec_add(&lines,
				(struct paragraph_line){ *id, rest == text,
							 xasprintf("%.*s", (int)length, rest) });
			rest += length;
		}
	}
	start = MAX(bottom - (int)lines.count, top);
	vec_each(line, &lines) {
		struct pen pen = pen_at(terminal, start + (int)(line - lines.items));

		if (pen.y < bottom) {
			pen_printf(&pen, INK_LABEL, "%-*s", indent,
				   line->first ? column_get(line->id)->title : "");
			pen_put(&pen, line->id == COL_COMMAND ? INK_STRONG : INK_PLAIN, line->text);
		}
		free(line->text);
	}
	vec_free(&lines);
	return start;
}

/* Each figure on a line of its own, in as many stacks as the height calls for. */
static void draw_upright(const struct terminal *terminal, const struct table *table, int top,
			 int bottom)
{
	int line = 0;

	for (const struct slot *slot = table->slots; slot->column; slot++) {
		const struct value value = column_read(slot->column, table, table->rows.items[0]);
		AUTO_FREE char *text = format_cell(slot, value);
		struct pen pen = pen_at(terminal, top + line % (bottom - top));

		if (!slot_is_offered(table, slot))
			continue;
		pen.x = line++ / (bottom - top) * (UPRIGHT_WIDTH + 2);
		pen_put(&pen, INK_LABEL, slot_title(table, slot));
		pen_printf(&pen, ink_for(value), " %*s",
			   UPRIGHT_WIDTH - 1 - text_width(slot_title(table, slot)), text);
	}
}

void grid_draw(struct grid *grid, const struct terminal *terminal, const struct table *table,
	       struct cursor *cursor, int top, int bottom)
{
	const bool footnote = table->query.view->footnote;
	const size_t count = table->rows.count;
	size_t height, end;

	if (table->query.view->paragraphs && count)
		bottom = draw_paragraphs(terminal, table, table->rows.items[cursor->selected],
					 top + 3, bottom) -
			 (table->query.view->shape != SHAPE_UPRIGHT);
	height = (size_t)MAX(bottom - top - 1 - footnote, 1);
	*grid = (struct grid){ .top = top + 1, .height = (int)height };
	if (table->query.view->shape == SHAPE_UPRIGHT) {
		if (count)
			draw_upright(terminal, table, top, bottom);
		return;
	}
	cursor->first = MIN(MIN(cursor->first, cursor->selected), count - MIN(count, height));
	if (cursor->selected >= cursor->first + height)
		cursor->first = cursor->selected + 1 - height;
	end = MIN(count, cursor->first + height);

	grid_lay_out(grid, table, cursor, COLS, height);
	draw_titles(grid, pen_at(terminal, top), table);
	for (size_t i = cursor->first; i < end; i++)
		draw_row(grid, pen_at(terminal, grid->top + (int)(i - cursor->first)), table,
			 table->rows.items[i], i == cursor->selected);
	if (footnote && count)
		draw_footnote(pen_at(terminal, bottom - 1), table,
			      table->rows.items[cursor->selected]);
}
