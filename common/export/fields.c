#include "common/export/fields.h"

#include "common/export/print.h"
#include "common/util/text.h"

static bool is_printed(const struct slot *slot)
{
	return slot->rank <= RANK_USUAL && !slot->screen_only;
}

/* A script takes text that has spaces from the end of the line, so nothing may follow that. */
static bool has_room_for_more(const struct slot *slots)
{
	bool room = true;

	for (const struct slot *slot = slots; slot->column; slot++)
		if (is_printed(slot) && !slot->added)
			room = !column_is_text(slot->column);
	return room;
}

const struct slot *fields_next_slot(const struct table *table, const struct slot *previous)
{
	const struct slot *slot = previous ? previous + 1 : table->slots;

	if (!previous || !previous->added) {
		for (; slot->column; slot++)
			if (is_printed(slot) && !slot->added && table_has_use_for(table, slot))
				return slot;
		slot = table->slots;
	}
	for (; slot->column && has_room_for_more(table->slots); slot++)
		if (is_printed(slot) && slot->added && (table->groups || !slot->if_grouped) &&
		    table_has_use_for(table, slot) &&
		    column_exists(slot->column, table->snapshot->origin.abilities))
			return slot;
	return NULL;
}

static void put_padded(FILE *out, const struct field *field, const char *text, bool first,
		       bool last)
{
	const int padding = MAX(field->width - text_width(text), 0);

	fprintf(out, "%*s%s%*s", !first + (field->left ? 0 : padding), "", text,
		field->left && !last ? padding : 0, "");
	if (last)
		fputc('\n', out);
}

void fields_print_paragraphs(FILE *out, const struct table *table, const struct row *row)
{
	for (const enum column_id *id = table->query.slots ? NULL : table->query.view->paragraphs;
	     id && *id; id++) {
		const struct value value = column_read(*id, table, row);
		AUTO_FREE char *text = column_format(*id, value);

		if (column_exists(*id, table->snapshot->origin.abilities) &&
		    (value.known || !column_get(*id)->optional))
			fprintf(out, "  %s: %s\n", column_get(*id)->title, text);
	}
}

void fields_print(FILE *out, struct fields *fields, const struct table *table)
{
	const size_t count = fields->list.count;
	AUTO_FREE VEC(char *) texts = { 0 };

	vec_each(field, &fields->list)
		vec_add(&texts, field->title);
	vec_each(row, &table->rows)
		vec_each(field, &fields->list)
			vec_add(&texts, slot_format(field->slot,
						    column_read(field->slot->column, table, *row)));
	for (size_t i = 0; i < texts.count; i++) {
		struct field *field = &fields->list.items[i % count];

		field->width = MAX(field->width, text_width(texts.items[i]));
	}
	for (size_t i = 0; i < texts.count; i++) {
		if (i >= count || !fields->untitled)
			put_padded(out, &fields->list.items[i % count], texts.items[i],
				   i % count == 0, i % count == count - 1);
		if (i >= count && i % count == count - 1)
			fields_print_paragraphs(out, table, table->rows.items[i / count - 1]);
		free(texts.items[i]);
	}
	vec_free(&fields->list);
}
