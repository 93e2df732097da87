/* The mappings that samples fell in. */
#include "common/view/table.h"

static uint64_t key_of(const struct table *table, const struct cell *cell)
{
	return hash_mix(cell_process(table->snapshot, cell)->serial << 32,
			table->snapshot->areas.items[cell->key.area].serial);
}

static struct row *find_row(struct table *table, const struct cell *cell)
{
	const struct snap_area *area = &table->snapshot->areas.items[cell->key.area];
	struct row *row;

	if (!op_is_memory(cell->key.op))
		return NULL;
	row = table_row(table, key_of(table, cell));
	row->process = cell_process(table->snapshot, cell);
	row->area = area;
	row->start = area->mapping.start;
	row->end = area->mapping.end;
	row->label = *area->mapping.name ? area->mapping.name : "[anon]";
	row->site.module = *area->mapping.name == '/' ? area->mapping.name : NULL;
	return row;
}

static void add_to_node(struct table *table, struct row *row, const struct cell *cell)
{
	const size_t count = table->snapshot->topology.nodes.count;

	if (cell->key.mem_node >= count || cell_locality(table->snapshot, cell) == NEITHER)
		return;
	if (!row->by_node)
		row->by_node = table_numbers(table, count);
	row->by_node[cell->key.mem_node] += cell->weight;
}

/* A spot that has lost its detail heats all of its range evenly. */
static void add_heat(struct table *table, struct row *row, const struct cell *cell)
{
	const uint64_t spot = spot_start(cell->key.spot),
		       bin = howmany(row->end - row->start, STRIP_BINS);
	const uint64_t start = MAX(spot, row->start),
		       end = MIN(spot + spot_size(cell->key.spot), row->end);

	if (!row->strip)
		row->strip = table_numbers(table, STRIP_BINS);
	for (uint64_t at = start, next; at < end; at = next) {
		const size_t index = (at - row->start) / bin;

		next = MIN(row->start + (index + 1) * bin, end);
		row->strip[index] += cell->weight * (double)(next - at) / (double)(end - start);
	}
	if (spot_size(cell->key.spot) == 1)
		row->hits = arena_copy(table->text, &(struct hit){ spot, cell->weight, row->hits },
				       sizeof(struct hit));
}

static void fill(struct table *table)
{
	table_fold(table, BY_BAND, find_row);
	vec_each(cell, &table->snapshot->cells[BY_BAND])
		if (op_is_memory(cell->key.op) && table_wants_cell(table, cell))
			add_to_node(table, table_find_row(table, key_of(table, cell)), cell);
	vec_each(cell, &table->snapshot->cells[BY_SPOT])
		if (!(cell->key.flags & SAMPLE_INEXACT) && table_wants_cell(table, cell))
			add_heat(table, table_find_row(table, key_of(table, cell)), cell);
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
		{ COL_PID, RANK_MAIN }, { COL_COMM, RANK_EXTRA }, { COL_START }, { COL_SIZE },
		{ COL_RESIDENT, RANK_EXTRA }, { COL_ACCESS_PCT }, SLOTS_OF_STALLS(RANK_MAIN),
		{ COL_REMOTE_PCT },
		{ COL_MARGIN, RANK_USUAL }, { COL_SAMPLES, RANK_USUAL }, { COL_LOCAL, RANK_DETAIL },
		{ COL_REMOTE, RANK_DETAIL }, { COL_KERNEL_PCT, RANK_DETAIL },
		{ COL_CROSS_SOCKET_PCT, RANK_DATA }, { COL_REMOTE_CACHE, RANK_DATA }, SLOTS_OF_LATENCY,
		SLOTS_OF_PERCENTILES, { COL_HEAT, RANK_MAIN },
		{ COL_ACCESS_NODES, RANK_USUAL },
		{ COL_PAGE_NODES, RANK_USUAL }, { COL_NAME }, { COL_PATH, RANK_DATA },
		{ COL_VARIABLE, RANK_DATA }, { 0 } },
	.legacy = (const struct slot[]){
		{ COL_START, .width = 16 }, { COL_SIZE, .width = 8 }, { COL_ACCESS_PCT, .width = 11 },
		{ COL_LATENCY_NS, .width = 11 }, { COL_NAME, .width = 34 }, { 0 } },
	.footnote = COLUMNS(COL_ACCESS_NODES, COL_PAGE_NODES, COL_RESIDENT, COL_NAME),
	.sort = COL_ACCESS_PCT,
	.identity = COLUMNS(COL_NAME),
	.needs.lookups = true,
	.renews_answers = true,
	.fill = fill,
	.describe = describe,
	.if_empty = "No memory access was sampled in this interval.",
};
/* clang-format on */
