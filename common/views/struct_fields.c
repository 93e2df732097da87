/* The types and members that were reached; and one struct's layout, by cache line. */
#include "common/lookup/lookups.h"
#include "common/table/sites.h"
#include "common/views/views.h"

#include <math.h>

static const struct answer *ask(const struct table *table, const struct cell *cell,
				enum subject subject)
{
	const struct snapshot *snapshot = table->snapshot;
	const struct stack *stack = &snapshot->stacks.items[cell->key.stack];
	const struct frame *code = stack->depth ? &snapshot->frames.items[stack->first] : NULL;

	if (!code || code->area < AREA_FIRST)
		return NULL;
	return site_ask(table, subject, cell_process(snapshot, cell),
			&snapshot->areas.items[code->area], code->address);
}

static struct data_field field_of(const struct table *table, const struct cell *cell)
{
	const struct answer *answer = ask(table, cell, ABOUT_FIELD);

	return answer && answer->fields.count ? answer->fields.items[0] : (struct data_field){ 0 };
}

static struct field_row row_of_field(const struct data_field *field)
{
	const uint64_t line = field->offset / CACHE_LINE_BYTES;

	if (!field->name)
		return (struct field_row){ field->type, NULL, NAN, NAN, NAN };
	return (struct field_row){ field->type, field->name, (double)field->offset,
				   (double)field->size, (double)line };
}

static struct row *find_field(struct table *table, const struct cell *cell)
{
	const struct snap_task *process = cell_process(table->snapshot, cell);
	struct data_field field;
	uint64_t type;
	struct row *row;

	if (!op_is_memory(cell->key.op))
		return NULL;
	field = field_of(table, cell);
	type = hash_text(0, field.type ? field.type : "");
	row = table_row(table, hash_text(hash_mix(table_owner(table, process), type),
					 field.name ? field.name : ""));
	row_add_process(table, row, process);
	row->object = type;
	row->object_label = field.type ? field.type : "[unknown]";
	*(struct field_row *)row->payload = row_of_field(&field);
	return row;
}

static void fill_fields(struct table *table)
{
	double typed = 0;

	table_fold(table, BY_STACK, find_field);
	vec_each(row, &table->all)
		typed += ((struct field_row *)row->payload)->type ? table_cost(table, &row->tally)
								  : 0;
	table->named_pct = 100 * typed / table_cost(table, &table->total.tally);
	if (table->named_pct < 99.5)
		table->notice = arena_printf(
			table->text,
			"For %.0f%% of the %s there is no DWARF, or it does not tell the type.",
			100 - table->named_pct, table_cost_name(table));
}

static void add_members(struct table *table, const struct cell *cell)
{
	const struct answer *answer = ask(table, cell, ABOUT_LAYOUT);

	for (size_t i = 0; answer && i < answer->fields.count; i++)
		*(struct field_row *)table_row(table, i)->payload =
			row_of_field(&answer->fields.items[i]);
}

static struct row *find_member(struct table *table, const struct cell *cell)
{
	struct data_field field = { 0 };
	struct row *found = NULL;

	if (op_is_memory(cell->key.op))
		field = field_of(table, cell);
	if (!field.name || hash_text(0, field.type) != table->query.focus.type)
		return NULL;
	if (!table->all.count)
		add_members(table, cell);
	vec_each(row, &table->all)
		if (((struct field_row *)row->payload)->offset <= (double)field.offset)
			found = row;
	return found;
}

static void fill_layout(struct table *table)
{
	table_fold(table, BY_STACK, find_member);
}

static void describe_layout(const struct table *table, FILE *out)
{
	fprintf(out, "Layout of %s (", table->query.focus.object_title);
	describe_subject(table, out);
}

/* clang-format off */
#define SLOTS_OF_FIGURES \
	{ COL_ACCESS_PCT }, { COL_STALL_PCT, RANK_MAIN }, { COL_REMOTE_STALL_PCT, RANK_EXTRA }, \
	{ COL_REMOTE_PCT }, { COL_MARGIN, RANK_USUAL }, { COL_SAMPLES, RANK_MAIN }, { COL_LOCAL, RANK_DATA }, \
	{ COL_REMOTE, RANK_DATA }, { COL_UNPLACED, RANK_DATA }, { COL_LATENCY_NS, RANK_EXTRA }, \
	{ COL_LATENCY_CYCLES, RANK_DATA }

const struct view view_fields = {
	.name = "fields",
	.compares = true,
	.slots = (const struct slot[]){
		{ COL_PID, RANK_MAIN }, { COL_COMM, RANK_USUAL }, { COL_GROUP, RANK_EXTRA, .if_grouped = true },
		{ COL_PROCESSES, RANK_EXTRA, .if_grouped = true }, SLOTS_OF_FIGURES, { COL_FIELD_OFFSET },
		{ COL_FIELD_SIZE, RANK_EXTRA }, { COL_FIELD }, { COL_TYPE }, { 0 } },
	.sort = COL_ACCESS_PCT,
	.identity = COLUMNS(COL_TYPE, COL_FIELD),
	.needs.lookups = true,
	.sums_groups = true,
	.payload_size = sizeof(struct field_row),
	.fill = fill_fields,
	.title = "Types and fields that are accessed",
	.describe = describe_subject,
	.if_empty = "No memory access was sampled in this interval.",
};

const struct view view_layout = {
	.name = "layout",
	.slots = (const struct slot[]){
		{ COL_CACHE_LINE }, { COL_FIELD_OFFSET }, { COL_FIELD_SIZE }, SLOTS_OF_FIGURES, { COL_FIELD }, { 0 } },
	.identity = COLUMNS(COL_FIELD),
	.needs.lookups = true,
	.sums_groups = true,
	.payload_size = sizeof(struct field_row),
	.fill = fill_layout,
	.describe = describe_layout,
	.if_empty = "No member of this type was sampled in this interval.",
};
/* clang-format on */
