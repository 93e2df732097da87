/* The mappings that samples fell in. */
#include "common/view/table.h"

static struct row *find_row(struct table *table, const struct cell *cell)
{
	const struct snapshot *snapshot = table->snapshot;
	const struct snap_area *area = &snapshot->areas.items[cell->key.area];
	const struct snap_task *process =
		&snapshot->processes.items[snapshot_cell_process(snapshot, cell)];
	struct row *row;

	if (!op_is_memory(cell->key.op))
		return NULL;
	row = table_row(table, hash_mix(process->serial << 32, area->serial));
	row->process = process;
	row->area = area;
	row->start = area->mapping.start;
	row->end = area->mapping.end;
	row->label = *area->mapping.name ? area->mapping.name : "[anon]";
	return row;
}

static void fill(struct table *table)
{
	table_fold(table, find_row);
}

static void describe(const struct table *table, FILE *out)
{
	const struct value latency = column_read(COL_LATENCY_NS, table, &table->total);
	AUTO_FREE char *mean = column_format(COL_LATENCY_NS, latency);

	fputs("Monitoring memory areas (", out);
	describe_subject(table, out);
	fprintf(out, "AVG.LAT: %s%s, ", mean, latency.known ? "ns" : "");
	describe_interval(table, out);
}

/* clang-format off */
const struct view view_areas = {
	.name = "areas",
	.slots = (const struct slot[]){
		{ COL_PID, RANK_USUAL }, { COL_COMM, RANK_EXTRA }, { COL_START }, { COL_SIZE },
		{ COL_ACCESS_PCT }, SLOTS_OF_SHARES, SLOTS_OF_LATENCY, SLOTS_OF_PERCENTILES,
		{ COL_NAME }, { 0 } },
	.legacy = (const struct slot[]){
		{ COL_START, .width = 16 }, { COL_SIZE, .width = 8 }, { COL_ACCESS_PCT, .width = 11 },
		{ COL_LATENCY_NS, .width = 11 }, { COL_NAME, .width = 34 }, { 0 } },
	.sort = COL_ACCESS_PCT,
	.fill = fill,
	.describe = describe,
	.if_empty = "No memory access was sampled in this interval.",
};
/* clang-format on */
