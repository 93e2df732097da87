#include "common/export/print.h"

#include "common/advice/wording.h"
#include "common/export/fields.h"
#include "common/table/notes.h"
#include "common/util/text.h"

#include <inttypes.h>

const char *slot_title(const struct table *table, const struct slot *slot)
{
	if (slot->column == COL_TASK_ID && table->query.focus.tid)
		return column_get(COL_TID)->title;
	return slot->title ?: column_get(slot->column)->title;
}

char *slot_format(const struct slot *slot, struct value value)
{
	AUTO_FREE char *text = NULL;

	if (!(slot->prefix || slot->suffix) || !value.known)
		return column_format(slot->column, value);
	text = column_format(slot->column, value);
	return xasprintf("%s%s%s", slot->prefix ?: "", text, slot->suffix ?: "");
}

const char *format_balancing(enum balancing balancing)
{
	if (balancing == BALANCING_UNKNOWN)
		return "unknown";
	return balancing == BALANCING_ON ? "on" : "off";
}

void print_text_heading(FILE *out, const struct snapshot *snapshot)
{
	const struct origin *origin = &snapshot->origin;
	AUTO_FREE char *time = format_time(snapshot->wall_ns);
	AUTO_FREE char *counts = notes_sample_counts(snapshot);
	AUTO(notes_free) struct notes notes;

	if (origin->abilities & CAN_SAMPLE) {
		fprintf(out, "%s  source %s: %s", time ?: "-", origin->source, origin->measures);
		if (origin->abilities & CAN_COUNT_RMA)
			fprintf(out, "; RMA, LMA: %s", origin->fills);
		fprintf(out, "\n%s; %d of %d CPUs sampled; NUMA balancing %s\n", counts,
			notes_sampled_cpus(snapshot), topology_cpu_count(&snapshot->topology),
			format_balancing(snapshot->census.balancing));
	} else if (origin_is_none(origin)) {
		fprintf(out, "%s  source none: %s; NUMA balancing %s\n", time ?: "-",
			origin->measures, format_balancing(snapshot->census.balancing));
	}
	notes_collect(&notes, snapshot);
	vec_each(line, &notes.lines)
		fprintf(out, "%s\n", *line);
}

bool slot_is_worth_printing(const struct table *table, const struct slot *slot)
{
	/* Code without a name has no value, but it has a label. */
	return (slot->rank <= RANK_USUAL || slot->column == COL_COMM) && !slot->screen_only &&
	       slot_is_offered(table, slot) &&
	       (slot_has_values(table, slot) || slot->column == COL_FUNCTION);
}

static void add_field(struct fields *fields, const struct table *table, const struct slot *slot)
{
	vec_add(&fields->list, (struct field){ slot, xstrdup(slot_title(table, slot)),
					       column_get(slot->column)->width,
					       column_is_left_aligned(slot->column) });
}

static void put_unadvised(FILE *out, const struct advice *advice)
{
	vec_each(each, &advice->unadvised) {
		AUTO_FREE char *name = text_escape(unadvised_name(each)),
			       *words = wording_of_unadvised(advice, each),
			       *text = text_escape(words);

		fprintf(out, "No advice for %s (%d). %s\n", name, unadvised_pid(each), text);
	}
}

void print_text(FILE *out, const struct table *table, bool tidy)
{
	AUTO_FREE char *summary = table_summary(table);
	AUTO_FREE char *notice = table->notice ? text_escape(table->notice) : NULL;
	struct fields fields = { 0 };

	fprintf(out, "%s\n", summary);
	if (table->before)
		fprintf(out, "%s\n", table->subtitle);
	tidy &= !table->query.slots;
	for (const struct slot *slot = table->slots; tidy && slot->column; slot++)
		if (slot_is_worth_printing(table, slot))
			add_field(&fields, table, slot);
	for (const struct slot *slot = NULL; !tidy && (slot = fields_next_slot(table, slot));)
		add_field(&fields, table, slot);
	fields_print(out, &fields, table);
	if (notice)
		fprintf(out, "%s\n", notice);
	else if (!table->rows.count && table->query.view->paragraphs)
		fprintf(out, "%s\n", table->query.view->if_empty);
	if (table->inputs.advice)
		put_unadvised(out, table->inputs.advice);
	fputc('\n', out);
}
