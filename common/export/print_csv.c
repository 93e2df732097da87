/* Tables as RFC 4180 records. */
#include "common/export/print.h"
#include "common/util/text.h"

#include <inttypes.h>
#include <math.h>

/* Columns keep their places, so they come in the order in which they were added. */
enum age { ORIGINAL, ADDED, ADDED_AFTER_BOUNDS };

static enum age age_of(const struct slot *slot)
{
	return slot->after_bounds ? ADDED_AFTER_BOUNDS : slot->added ? ADDED : ORIGINAL;
}

/* JSON has "source" at two levels, and a record has only one. */
static void put_keys(FILE *out, const struct slot *slots, enum age age)
{
	for (const struct slot *slot = slots; slot->column; slot++)
		if (!slot->screen_only && age_of(slot) == age)
			fprintf(out, ",%s%s", column_get(slot->column)->key,
				slot->column == COL_SOURCE ? "_line" : "");
}

void print_csv_header(FILE *out, const struct table *table)
{
	fputs("time,source,view,interval_s", out);
	put_keys(out, table->slots, ORIGINAL);
	fputs(",estimated", out);
	put_keys(out, table->slots, ADDED);
	put_keys(out, table->slots, ADDED_AFTER_BOUNDS);
	fputs("\r\n", out);
}

/* Quotes do not stop a spreadsheet from running a formula, but an apostrophe does. */
static void put_text(FILE *out, const char *text)
{
	AUTO_FREE char *inert = text_escape(text);
	const char first = inert[strspn(inert, " ")];

	fputs(first && strchr("=+-@'", first) ? "\"'" : "\"", out);
	for (const char *at = inert; *at; at++) {
		if (*at == '"')
			fputc('"', out);
		fputc(*at, out);
	}
	fputc('"', out);
}

static void put_series(FILE *out, enum column_id id, struct value value)
{
	for (size_t i = 0; i < value.count; i++) {
		if (i)
			fputc(' ', out);
		if (unit_is_by_node(column_get(id)->unit))
			fprintf(out, "%d=", value.nodes->nodes.items[i].id);
		if (isfinite(value.series[i]))
			fprintf(out, "%.*f", column_data_decimals(id), value.series[i]);
	}
}

static void put_value(FILE *out, enum column_id id, struct value value)
{
	const enum unit unit = column_get(id)->unit;

	if (column_is_text(id))
		put_text(out, value.text);
	else if (value.series)
		put_series(out, id, value);
	else if (unit == UNIT_ADDRESS)
		fprintf(out, "0x%" PRIx64, value.address);
	else if (unit == UNIT_FLAG)
		fputs(value.number != 0 ? "true" : "false", out);
	else if (isfinite(value.number))
		fprintf(out, "%.*f", column_data_decimals(id), value.number);
}

static void put_values(FILE *out, const struct slot *slots, const struct value *values,
		       enum age age)
{
	for (const struct slot *slot = slots; slot->column; slot++, values++) {
		if (slot->screen_only || age_of(slot) != age)
			continue;
		fputc(',', out);
		if (values->known)
			put_value(out, slot->column, *values);
	}
}

static void put_row(FILE *out, const struct table *table, const struct row *row)
{
	const struct slot *slots = table->slots;
	struct value values[COL_COUNT];
	const char *gap = "";

	for (size_t i = 0; slots[i].column; i++)
		values[i] = column_read(slots[i].column, table, row);
	put_values(out, slots, values, ORIGINAL);
	fputc(',', out);
	for (size_t i = 0; slots[i].column; i++) {
		if (values[i].known && values[i].estimated && !slots[i].screen_only) {
			fprintf(out, "%s%s", gap, column_get(slots[i].column)->key);
			gap = " ";
		}
	}
	put_values(out, slots, values, ADDED);
	put_values(out, slots, values, ADDED_AFTER_BOUNDS);
	fputs("\r\n", out);
}

void print_csv(FILE *out, const struct table *table)
{
	const struct snapshot *snapshot = table->snapshot;
	const bool is_run = *snapshot->origin.source;
	AUTO_FREE char *time = format_time(snapshot->wall_ns);

	vec_each(row, &table->rows) {
		fprintf(out, "%s,%s,%s,", snapshot->wall_ns ? time : "", snapshot->origin.source,
			table->query.view->name);
		if (is_run)
			fprintf(out, "%.3f", snapshot->seconds);
		put_row(out, table, *row);
	}
}
