#include "common/ui/heatmap.h"

#include "common/export/print.h"
#include "common/util/text.h"

#define LABEL_WIDTH 9
/* A cell's width with its gap: for everything, for the probe and the distance, for a share. */
#define WIDEST_CELL 20
#define FULL_CELL 8
#define NARROWEST_CELL 4

struct layout {
	size_t across, down;		 /* All pairs. */
	size_t first_across, first_down; /* The first that is visible. */
	size_t shown_across, shown_down;
	int width, height; /* Of a cell. */
};

size_t heatmap_across(const struct table *table)
{
	size_t count = 0;

	vec_each(row, &table->all)
		count += row->node == table->all.items[0].node;
	return MAX(count, 1);
}

static char *figure(const struct table *table, const struct row *row, enum column_id id)
{
	return column_format(id, column_read(id, table, row));
}

static enum ink heat_of(const struct table *table, const struct row *row)
{
	const struct value share = column_read(COL_ACCESS_PCT, table, row);
	double most = 0;

	if (!share.known || share.number <= 0)
		return INK_FAINT;
	vec_each(other, &table->all)
		most = MAX(most, tally_accesses(&other->tally));
	most = tally_accesses(&row->tally) / most;
	return (row->node == row->mem_node ? INK_LOCAL_HEAT : INK_REMOTE_HEAT) + (most > 0.1) +
	       (most > 0.5);
}

static void put_centred(struct pen pen, enum ink ink, const char *text)
{
	pen_fill(&pen, ink, pen.x + (pen.end - pen.x - text_width(text) + 1) / 2);
	pen_put(&pen, ink, text);
	pen_fill(&pen, ink, pen.end);
}

static void draw_cell(struct pen pen, const struct layout *layout, const struct table *table,
		      const struct row *row, bool selected)
{
	const struct value share = column_read(COL_ACCESS_PCT, table, row);
	AUTO_FREE char *probe = figure(table, row, COL_PAIR_NS);
	AUTO_FREE char *distance = figure(table, row, COL_DISTANCE);
	const bool roomy = layout->width > FULL_CELL + 4;
	const enum ink ink = heat_of(table, row);
	char text[64] = "-";

	if (selected)
		pen_put(&(struct pen){ pen.terminal, pen.y, pen.x - 1, pen.x }, INK_STRONG, ">");
	if (share.known)
		snprintf(text, sizeof(text), "%.*f%s", layout->width >= FULL_CELL, share.number,
			 layout->width > NARROWEST_CELL ? "%" : "");
	put_centred(pen, ink, text);
	if (layout->height == 1)
		return;
	pen.y++;
	snprintf(text, sizeof(text), roomy ? "%s ns / %s" : "%s/%s", probe, distance);
	put_centred(pen, ink, text);
}

static void describe_pair(const struct terminal *terminal, const struct table *table,
			  const struct row *row, int y)
{
	struct pen pen = pen_at(terminal, y);

	for (const struct slot *slot = table->query.view->slots; slot->column; slot++) {
		AUTO_FREE char *text =
			slot_is_offered(table, slot) ? figure(table, row, slot->column) : NULL;

		if (!text)
			continue;
		if (pen.x + text_width(column_get(slot->column)->title) + text_width(text) + 1 >
		    COLS)
			pen = pen_at(terminal, y + 1);
		pen_printf(&pen, INK_LABEL, "%s ", column_get(slot->column)->title);
		pen_printf(&pen, INK_PLAIN, "%s  ", text);
	}
}

static struct layout lay_out(const struct table *table, size_t selected, int lines)
{
	struct layout layout = { .across = heatmap_across(table) };

	layout.down = table->all.count / layout.across;
	layout.width =
		CLAMP((COLS - LABEL_WIDTH) / (int)layout.across, NARROWEST_CELL, WIDEST_CELL);
	layout.height = layout.width >= FULL_CELL ? 2 : 1;
	layout.shown_across = MIN(layout.across, (size_t)((COLS - LABEL_WIDTH) / layout.width));
	layout.shown_down = CLAMP((size_t)(lines / layout.height), 1, layout.down);
	layout.first_across = selected % layout.across / layout.shown_across * layout.shown_across;
	layout.first_down = selected / layout.across / layout.shown_down * layout.shown_down;
	return layout;
}

void heatmap_draw(struct grid *grid, const struct terminal *terminal, const struct table *table,
		  const struct cursor *cursor, int top, int bottom)
{
	const struct node *nodes = table->snapshot->topology.nodes.items;
	struct pen pen = pen_at(terminal, top);
	struct layout layout;
	int end = top;

	*grid = (struct grid){ .top = top + 1, .height = 1 };
	if (!table->all.count)
		return;
	layout = lay_out(table, cursor->selected, bottom - top - 4);
	pen_put(&pen, INK_HEADING, "CPU\\MEM");
	pen_fill(&pen, INK_HEADING, COLS);
	for (size_t i = 0; i < table->all.count; i++) {
		const struct row *row = &table->all.items[i];
		const size_t x = i % layout.across - layout.first_across,
			     y = i / layout.across - layout.first_down;
		AUTO_FREE char *title = NULL;

		if (x >= layout.shown_across || y >= layout.shown_down)
			continue;
		title = xasprintf("%s%d", layout.width > FULL_CELL ? "node " : "",
				  nodes[row->mem_node].id);
		pen = pen_at(terminal, top + 1 + (int)y * layout.height);
		pen_printf(&pen, INK_STRONG, "node %d", nodes[row->node].id);
		pen.x = LABEL_WIDTH + (int)x * layout.width;
		pen.end = pen.x + layout.width - 1;
		draw_cell(pen, &layout, table, row, i == cursor->selected);
		end = pen.y + layout.height;
		pen.y = top;
		put_centred(pen, INK_HEADING, title);
	}
	pen = pen_at(terminal, end);
	pen_put(&pen, INK_FAINT,
		layout.height > 1 ? "Each cell: its share of the accesses, over the probe's ns / "
				    "the distance."
				  : "Each cell: its percentage of the accesses.");
	describe_pair(terminal, table, &table->all.items[cursor->selected], end + 1);
}
