#include "common/export/html.h"
#include "common/export/print.h"
#include "common/util/text.h"

static void put_escaped(FILE *out, const char *inert)
{
	for (; *inert; inert++) {
		if (strchr("<>&\"'", *inert))
			fprintf(out, "&#%d;", *inert);
		else
			fputc(*inert, out);
	}
}

void html_text(FILE *out, const char *text)
{
	AUTO_FREE char *inert = text_escape(text);

	put_escaped(out, inert);
}

void html_value(FILE *out, enum column_id column, const struct table *table, const struct row *row)
{
	AUTO_FREE char *text = column_format(column, column_read(column, table, row));

	put_escaped(out, text);
}

static void put_cell(FILE *out, enum column_id column, const struct table *table,
		     const struct row *row)
{
	static const char *const alarms[] = {
		"", [ALARM_RAISED] = " raised", [ALARM_HIGH] = " high"
	};
	const struct value value = column_read(column, table, row);

	fprintf(out, "<td data-key=\"%s\" class=\"%s%s\">", column_get(column)->key,
		column_is_left_aligned(column) ? "text" : "figure",
		value.thin ? " thin" : alarms[value.alarm]);
	html_value(out, column, table, row);
	fputs("</td>", out);
}

void html_table(FILE *out, const struct table *table, size_t most_rows)
{
	AUTO_FREE VEC(const struct slot *) slots = { 0 };

	for (const struct slot *slot = table->slots; slot->column; slot++)
		if (slot_is_worth_printing(table, slot))
			vec_add(&slots, slot);
	fprintf(out, "<div class=\"wide\"><table id=\"%s\"><thead><tr>", table->query.view->name);
	vec_each(slot, &slots) {
		fprintf(out, "<th class=\"%s\" title=\"",
			column_is_left_aligned((*slot)->column) ? "text" : "figure");
		html_text(out, column_get((*slot)->column)->help);
		fputs("\">", out);
		html_text(out, slot_title(table, *slot));
		fputs("</th>", out);
	}
	fputs("</tr></thead><tbody>\n", out);
	for (size_t i = 0; i < MIN(table->rows.count, most_rows); i++) {
		fputs("<tr>", out);
		vec_each(slot, &slots)
			put_cell(out, (*slot)->column, table, table->rows.items[i]);
		fputs("</tr>\n", out);
	}
	fputs("</tbody></table></div>\n<p class=\"note\">", out);
	if (table->before) {
		html_text(out, table->subtitle);
		fputs(". ", out);
	}
	if (table->rows.count > most_rows)
		fprintf(out, "The first %zu of %zu rows. ", most_rows, table->rows.count);
	html_text(out, table->notice ?: table->rows.count ? "" : "There are no rows.");
	fputs("</p>\n", out);
}
