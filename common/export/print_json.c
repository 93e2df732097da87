#include "common/advice/wording.h"
#include "common/export/print.h"
#include "common/table/bounds.h"
#include "common/table/diff.h"
#include "common/table/notes.h"
#include "common/util/json.h"
#include "common/util/text.h"

#include <math.h>

static void add_series(json_object *object, enum column_id column, struct value value)
{
	const char *key = column_get(column)->key;
	const bool by_node = unit_is_by_node(column_get(column)->unit);
	json_object *series = by_node ? json_add_object(object, key) : json_add_array(object, key);
	char id[16];

	for (size_t i = 0; i < value.count; i++) {
		if (by_node)
			snprintf(id, sizeof(id), "%d", value.nodes->nodes.items[i].id);
		json_add_number(series, by_node ? id : NULL, value.series[i],
				column_data_decimals(column));
	}
}

static void add_value(json_object *object, enum column_id id, struct value value)
{
	const struct column *column = column_get(id);

	if (!value.known || column_is_text(id))
		json_add_text(object, column->key, value.known ? value.text : NULL);
	else if (value.series)
		add_series(object, id, value);
	else if (column->unit == UNIT_ADDRESS)
		json_add_hex(object, column->key, value.address);
	else if (column->unit == UNIT_FLAG)
		json_add_flag(object, column->key, value.number != 0);
	else
		json_add_number(object, column->key, value.number, column_data_decimals(id));
}

static void add_row(json_object *object, const struct table *table, const struct slot *slots,
		    const struct row *row)
{
	json_object *estimated = NULL;

	for (const struct slot *slot = slots; slot->column; slot++) {
		struct value value;

		if (slot->screen_only)
			continue;
		value = column_read(slot->column, table, row);
		add_value(object, slot->column, value);
		if (!value.known || !value.estimated)
			continue;
		if (!estimated)
			estimated = json_add_array(object, "estimated");
		json_add_text(estimated, NULL, column_get(slot->column)->key);
	}
}

static void add_side(json_object *object, const char *key, const struct table *table,
		     const struct row *row)
{
	struct slot slots[COL_COUNT];

	bounds_add_slots(table->query.view, slots);
	if (row)
		add_row(json_add_object(object, key), table, slots, row);
	else
		json_add_text(object, key, NULL);
}

static json_object *row_object(const struct table *table, const struct row *row)
{
	json_object *object = xcheck(json_object_new_object());

	add_row(object, table, table->slots, row);
	if (table->before && !table->query.slots) {
		add_side(object, "before", table->before, row->pair->before);
		add_side(object, "after", table, row->pair->after);
	}
	return object;
}

static void add_sampling(json_object *root, const struct table *table)
{
	const struct snapshot *snapshot = table->snapshot;
	const struct sample_counts *counts = &snapshot->counts;
	const double one = snapshot->origin.abilities & CAN_SAMPLE ? 1 : NAN;
	const enum balancing balancing = snapshot->census.balancing;
	json_object *samples = json_add_object(root, "samples"), *lines;
	AUTO(notes_free) struct notes notes;

	json_add_number(samples, "total", one * (double)counts->total, 0);
	json_add_number(samples, "memory", one * (double)counts->memory, 0);
	json_add_number(samples, "unresolved", one * (double)counts->unresolved, 0);
	json_add_number(samples, "lost", one * (double)counts->lost, 0);
	json_add_number(samples, "throttled", one * (double)counts->throttled, 0);
	json_add_number(samples, "coverage_pct", one * 100 * snapshot->coverage, 1);
	json_add_number(root, "cpus_sampled", notes_sampled_cpus(snapshot), 0);
	json_add_number(root, "cpus_online", topology_cpu_count(&snapshot->topology), 0);
	json_add_text(root, "fills",
		      snapshot->origin.abilities & CAN_COUNT_RMA ? snapshot->origin.fills : NULL);
	if (balancing == BALANCING_UNKNOWN)
		json_add_text(root, "numa_balancing", NULL);
	else
		json_add_flag(root, "numa_balancing", balancing == BALANCING_ON);

	lines = json_add_array(root, "notes");
	if (table->notice)
		json_add_text(lines, NULL, table->notice);
	notes_collect(&notes, snapshot);
	vec_each(line, &notes.lines)
		json_add_text(lines, NULL, *line);
}

static void add_verdict(json_object *root, const struct advice *advice)
{
	json_object *list;

	json_add_text(root, "verdict", verdict_name(advice->verdict));
	json_add_text(root, "basis", basis_name(advice_basis(advice)));
	list = json_add_array(root, "unadvised");
	vec_each(each, &advice->unadvised) {
		AUTO_FREE char *text = wording_of_unadvised(advice, each);
		json_object *item = json_add_object(list, NULL);

		json_add_number(item, "pid", unadvised_pid(each), 0);
		json_add_text(item, "comm", unadvised_name(each));
		json_add_text(item, "reason", reason_name(each->reason));
		json_add_text(item, "text", text);
	}
}

void print_json(FILE *out, const struct table *table)
{
	const struct snapshot *snapshot = table->snapshot;
	const bool is_run = *snapshot->origin.source;
	AUTO_FREE char *time = format_time(snapshot->wall_ns);
	json_object *root = json_start();

	json_add_text(root, "time", time);
	json_add_number(root, "interval_s", is_run ? snapshot->seconds : NAN, 3);
	json_add_text(root, "source", is_run ? snapshot->origin.source : NULL);
	json_add_text(root, "view", table->query.view->name);
	add_sampling(root, table);
	if (snapshot->inventory && view_inventory_parts(table->query.view, table_is_grouped(table)))
		json_add_number(root, "inventory_age_s", snapshot->inventory_age_s, 3);
	if (!isnan(table->named_pct))
		json_add_number(root, "named_pct", table->named_pct, 1);
	if (table->before)
		json_add_text(root, "compared", column_get(bounds_main_column(table))->key);
	if (table->inputs.advice)
		add_verdict(root, table->inputs.advice);
	json_open_list(out, root, "rows");
	vec_each(row, &table->rows)
		json_put_item(out, row_object(table, *row), row == table->rows.items);
	json_close_list(out);
}
