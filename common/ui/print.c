#include "common/ui/print.h"

#include "common/util/clock.h"
#include "common/util/text.h"
#include "common/view/notes.h"

#include <inttypes.h>

#define LABEL_WIDTH 30
#define VALUE_WIDTH 14

/* A column as it is printed. Its width leaves out the space before it. */
struct field {
	const struct slot *slot;
	char *title;
	int width;
	bool left;
};

struct fields {
	VEC(struct field) list;
};

const char *slot_title(const struct slot *slot)
{
	return slot->title ? slot->title : column_get(slot->column)->title;
}

char *slot_format(const struct slot *slot, struct value value)
{
	AUTO_FREE char *text = NULL;

	if (!slot->suffix || !value.known)
		return column_format(slot->column, value);
	text = column_format(slot->column, value);
	return xasprintf("%s%s", text, slot->suffix);
}

char *format_time(uint64_t wall_ns)
{
	const time_t seconds = (time_t)(wall_ns / NS_PER_S);
	struct tm calendar;
	char text[32];

	strftime(text, sizeof(text), "%FT%T", gmtime_r(&seconds, &calendar));
	return xasprintf("%s.%03" PRIu64 "Z", text, wall_ns % NS_PER_S / NS_PER_MS);
}

const char *format_balancing(enum balancing balancing)
{
	if (balancing == BALANCING_UNKNOWN)
		return "unknown";
	return balancing == BALANCING_ON ? "on" : "off";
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

static void put_rows(FILE *out, const struct table *table, struct fields *fields)
{
	const size_t count = fields->list.count;
	VEC(char *) texts = { 0 };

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
		put_padded(out, &fields->list.items[i % count], texts.items[i], i % count == 0,
			   i % count == count - 1);
		free(texts.items[i]);
	}
	vec_free(&texts);
	vec_free(&fields->list);
}

static void put_upright(FILE *out, const struct table *table)
{
	vec_each(row, &table->rows) {
		for (const struct slot *slot = table->query.view->slots; slot->column; slot++) {
			AUTO_FREE char *text =
				slot_format(slot, column_read(slot->column, table, *row));

			fprintf(out, "%-*s %*s\n", LABEL_WIDTH, slot_title(slot), VALUE_WIDTH,
				text);
		}
	}
}

void print_text_heading(FILE *out, const struct snapshot *snapshot)
{
	const struct origin *origin = &snapshot->origin;
	AUTO_FREE char *time = format_time(snapshot->wall_ns);
	AUTO_FREE char *counts = notes_sample_counts(snapshot);
	struct notes notes;

	if (origin->abilities & CAN_SAMPLE) {
		fprintf(out, "%s  source %s: %s", time, origin->source, origin->measures);
		if (origin->abilities & CAN_COUNT_RMA)
			fprintf(out, "; RMA, LMA: %s", origin->fills);
		fprintf(out, "\n%s; %d of %d CPUs sampled; NUMA balancing %s\n", counts,
			notes_sampled_cpus(snapshot), topology_cpu_count(&snapshot->topology),
			format_balancing(snapshot->census.balancing));
	}
	notes_collect(&notes, snapshot);
	vec_each(line, &notes.lines)
		fprintf(out, "%s\n", *line);
	notes_free(&notes);
}

/* The columns do not depend on the source, so a script finds each in the same place. */
static bool is_printed(const struct slot *slot)
{
	return slot->rank <= RANK_USUAL;
}

void print_text(FILE *out, const struct table *table)
{
	AUTO_FREE char *summary = table_summary(table);
	struct fields fields = { 0 };

	fprintf(out, "%s\n", summary);
	for (const struct slot *slot = table->query.view->slots; slot->column; slot++)
		if (is_printed(slot))
			vec_add(&fields.list, (struct field){ slot, xstrdup(slot_title(slot)),
							      column_get(slot->column)->width,
							      column_is_text(slot->column) });
	put_rows(out, table, &fields);
	fputc('\n', out);
}

/* NumaTOP marks the sort column of its two process windows, and doubles each percent sign. */
static void add_dump_field(struct fields *fields, const struct table *table,
			   const struct slot *slot)
{
	const struct view *view = table->query.view;
	const char *title = slot_title(slot);
	const enum column_id sort = table->query.sort ? table->query.sort : view->sort;
	const bool marked =
		(view == &view_processes || view == &view_normalised) && slot->column == sort;

	vec_each(field, &fields->list)
		if (field->slot->column == slot->column)
			return;
	vec_add(&fields->list, (struct field){ slot,
					       xasprintf("%s%s%s", marked ? "*" : "", title,
							 strchr(title, '%') ? "%" : ""),
					       slot->width ? slot->width - !!fields->list.count
							   : column_get(slot->column)->width,
					       false });
}

void print_dump(FILE *out, const struct table *table)
{
	const struct view *view = table->query.view;
	AUTO_FREE char *summary = table_summary(table);
	struct fields fields = { 0 };

	fprintf(out, "\n*** %s\n", summary);
	if (view->upright) {
		put_upright(out, table);
		return;
	}
	for (const struct slot *slot = view->legacy; slot && slot->column; slot++)
		add_dump_field(&fields, table, slot);
	for (const struct slot *slot = view->slots; slot->column; slot++)
		if (is_printed(slot))
			add_dump_field(&fields, table, slot);
	put_rows(out, table, &fields);
}

void print_dump_key(FILE *out, int key)
{
	const unsigned char byte = (unsigned char)key;
	AUTO_FREE char *text = text_escape((const char[]){ (char)byte, 0 });

	fprintf(out, "\n<-- User hit the key '%s' (ascii = %d) -->\n", text, byte);
}
