/* The file of -d, in the layout that NumaTOP's readers know. */
#include "common/export/fields.h"
#include "common/export/print.h"
#include "common/util/text.h"
#include "common/views/views.h"

#define LABEL_WIDTH 30
#define VALUE_WIDTH 14

static void put_upright(FILE *out, const struct table *table)
{
	const unsigned int abilities = table->snapshot->origin.abilities;

	vec_each(row, &table->rows) {
		for (const struct slot *slot = table->query.view->slots; slot->column; slot++) {
			AUTO_FREE char *text =
				slot_format(slot, column_read(slot->column, table, *row));

			if (!slot->added || column_exists(slot->column, abilities))
				fprintf(out, "%-*s %*s\n", LABEL_WIDTH, slot_title(table, slot),
					VALUE_WIDTH, text);
		}
		fields_print_paragraphs(out, table, *row);
	}
}

/* NumaTOP marks the sort column of its two process windows, and doubles each percent sign. */
static void add_dump_field(struct fields *fields, const struct table *table,
			   const struct slot *slot)
{
	const struct view *view = table->query.view;
	const char *title = slot_title(table, slot);
	const enum column_id sort = table->query.sort ? table->query.sort : view->sort;
	const bool marked = view->dump_style == DUMP_MARKS_SORT && slot->column == sort;

	if (vec_find(field, &fields->list, field->slot->column == slot->column))
		return;
	vec_add(&fields->list, (struct field){ slot,
					       xasprintf("%s%s%s", marked ? "*" : "", title,
							 strchr(title, '%') ? "%" : ""),
					       slot->width ? slot->width - !!fields->list.count
							   : column_get(slot->column)->width,
					       slot->column == COL_CMDLINE });
}

static void put_list(FILE *out, const struct table *table)
{
	const struct view *view = table->query.view;
	struct fields fields = { .untitled = view->dump_style == DUMP_SUBTITLE_FOR_TITLES };

	for (const struct slot *slot = table->before || table->query.slots ? NULL : view->legacy;
	     slot && slot->column; slot++)
		add_dump_field(&fields, table, slot);
	for (const struct slot *slot = NULL; (slot = fields_next_slot(table, slot));)
		add_dump_field(&fields, table, slot);
	fields_print(out, &fields, table);
}

/* The area in focus, as the window of all areas has it. */
static void put_area(FILE *out, const struct table *table)
{
	struct query query = { .view = &view_areas, .focus = table->query.focus };
	AUTO(table_free) struct table areas;

	query.focus.area = 0;
	table_build(&areas, table->snapshot, &query, &table->inputs);
	areas.rows.count = 0;
	vec_each(row, &areas.all)
		if (row->area->serial == table->query.focus.area)
			vec_add(&areas.rows, row);
	put_list(out, &areas);
	fputc('\n', out);
}

static double ends_here(const struct row *row)
{
	return ((const struct chain_row *)row->payload)->ends_here;
}

static int compare_chains(const void *left, const void *right)
{
	const struct row *a = *(const struct row *const *)left,
			 *b = *(const struct row *const *)right;

	return COMPARE(ends_here(b), ends_here(a)) ?: COMPARE(a, b);
}

static void put_chain(FILE *out, const struct table *table, const struct row *end)
{
	AUTO_FREE const struct row **path = xcalloc((size_t)end->depth + 1, sizeof(struct row *));

	path[end->depth] = end;
	for (int depth = end->depth; depth > 0; depth--)
		path[depth - 1] = &table->all.items[path[depth]->parent - 1];
	for (int depth = 0; depth <= end->depth; depth++) {
		AUTO_FREE char *name = text_escape(path[depth]->site.label);

		fprintf(out, "%s\n", name);
	}
}

/* Each whole chain by itself, the most frequent first, however the tree is folded. */
static void put_chains(FILE *out, const struct table *table)
{
	AUTO_FREE VEC(const struct row *) ends = { 0 };

	if (table->query.focus.area)
		put_area(out, table);
	vec_each(row, &table->all)
		if (ends_here(row) > 0)
			vec_add(&ends, row);
	vec_sort(&ends, compare_chains);
	fputs(ends.count ? "Call-chain list:\n\n" : "<- Detecting call-chain ... -> \n", out);
	for (size_t i = 0; i < ends.count; i++) {
		fprintf(out, "<- call-chain %zu: ->\n", i + 1);
		put_chain(out, table, ends.items[i]);
		fputc('\n', out);
	}
}

void print_dump(FILE *out, const struct table *table)
{
	const struct view *view = table->query.view;
	AUTO_FREE char *summary = table_summary(table);

	fprintf(out, "\n*** %s\n", summary);
	if (view->dump_style == DUMP_SUBTITLE_FOR_TITLES)
		fprintf(out, "*** %s\n", table->subtitle);
	if (view->shape == SHAPE_UPRIGHT)
		put_upright(out, table);
	else if (view->shape == SHAPE_TREE)
		put_chains(out, table);
	else
		put_list(out, table);
}

void print_dump_key(FILE *out, int key)
{
	const unsigned char byte = (unsigned char)key;
	AUTO_FREE char *text = text_escape((const char[]){ (char)byte, 0 });

	fprintf(out, "\n<-- User hit the key '%s' (ascii = %d) -->\n", text, byte);
}
