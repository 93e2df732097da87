/* Where loads were served, from the L1 cache to CXL. */
#include "common/views/views.h"

#include <math.h>

#define FIRST_BIN_CYCLES 16

/* From near to far. Memory is divided by whether it is the CPU's own. */
static const struct tier {
	enum level level;
	enum locality locality;
	const char *name;
	bool usual; /* It has a row even with no samples. */
} tiers[] = {
	{ LEVEL_L1, NEITHER, "L1", true },
	{ LEVEL_FILL_BUFFER, NEITHER, "fill buffer" },
	{ LEVEL_L2, NEITHER, "L2", true },
	{ LEVEL_L3, NEITHER, "L3", true },
	{ LEVEL_PEER_CACHE, NEITHER, "peer cache" },
	{ LEVEL_DRAM, LOCAL, "local DRAM", true },
	{ LEVEL_REMOTE_CACHE, NEITHER, "remote cache" },
	{ LEVEL_DRAM, REMOTE, "remote DRAM", true },
	{ LEVEL_CXL, LOCAL, "local CXL" },
	{ LEVEL_CXL, REMOTE, "CXL" },
	{ LEVEL_PMEM, LOCAL, "local PMEM" },
	{ LEVEL_PMEM, REMOTE, "PMEM" },
	{ LEVEL_BEYOND, LOCAL, "local page" },
	{ LEVEL_BEYOND, REMOTE, "remote page" },
	{ LEVEL_BEYOND, NEITHER, "unplaced page" },
	{ LEVEL_IO, NEITHER, "I/O" },
	{ LEVEL_UNCACHED, NEITHER, "uncached" },
	{ LEVEL_UNKNOWN, NEITHER, "unknown" },
};

/* ARRAY_SIZE(tiers) for a cell that is no load. */
static size_t tier_of(const struct table *table, const struct cell *cell)
{
	const enum locality locality = cell_locality(table->snapshot, cell);
	size_t tier = cell->key.op == OP_LOAD ? 0 : ARRAY_SIZE(tiers);

	while (tier < ARRAY_SIZE(tiers) &&
	       (tiers[tier].level != cell->key.level || tiers[tier].locality != locality))
		tier++;
	return tier;
}

static struct row *find_row(struct table *table, const struct cell *cell)
{
	return table_find_row(table, tier_of(table, cell));
}

static void add_rows(struct table *table)
{
	const bool filtered = *table->snapshot->origin.filter;
	bool seen[ARRAY_SIZE(tiers) + 1] = { false };

	vec_each(cell, &table->snapshot->cells[BY_BAND])
		if (table_wants_cell(table, cell))
			seen[tier_of(table, cell)] = true;
	/* An empty row for a level that the filter hides would say that it served nothing. */
	for (size_t tier = 0; tier < ARRAY_SIZE(tiers); tier++) {
		if (seen[tier] || (tiers[tier].usual && !filtered)) {
			struct row *row = table_row(table, tier);

			row->label = tiers[tier].name;
			row->strip = table_numbers(table, STRIP_BINS);
		}
	}
}

/* These are sums until finish() divides them. */
static void add_cell(struct row *row, const struct cell *cell)
{
	const double bin = 2 * log2(cell_cycles(cell) / cell->weight / FIRST_BIN_CYCLES);
	struct level_row *level = row->payload;

	level->tlb_miss_pct += cell->key.flags & SAMPLE_TLB_MISS ? cell->weight : 0;
	level->cycles += cell_cycles(cell);
	if (cell_cycles(cell) > 0)
		row->strip[(size_t)CLAMP(bin, 0, STRIP_BINS - 1)] += cell->weight;
}

static void finish(struct table *table, struct row *row)
{
	struct level_row *level = row->payload;
	double timed = 0;

	for (size_t bin = 0; bin < STRIP_BINS; bin++)
		timed += row->strip[bin];
	level->cycles = timed > 0 ? level->cycles / timed : NAN;
	level->tlb_miss_pct =
		row->tally.memory > 0 ? 100 * level->tlb_miss_pct / row->tally.memory : NAN;
	/* A filter skews each level's share of the loads beyond repair. */
	level->share_pct = table->total.tally.memory > 0 && !*table->snapshot->origin.filter
				   ? 100 * row->tally.memory / table->total.tally.memory
				   : NAN;
}

static void fill(struct table *table)
{
	const struct origin *origin = &table->snapshot->origin;

	if (!(origin->abilities & CAN_TELL_LEVEL)) {
		table->notice =
			"The timer cannot tell what served a load: that takes a hardware source.";
		return;
	}
	if (*origin->filter)
		table->notice = arena_printf(
			table->text, "Only %s are sampled: the filter hides all other loads.",
			origin->filter);
	add_rows(table);
	table_fold(table, BY_BAND, find_row);
	vec_each(cell, &table->snapshot->cells[BY_BAND]) {
		struct row *row = table_wants_cell(table, cell) ? find_row(table, cell) : NULL;

		if (row)
			add_cell(row, cell);
	}
	vec_each(row, &table->all)
		finish(table, row);
}

static bool has_figures(const struct snapshot *snapshot)
{
	return snapshot->origin.abilities & CAN_TELL_LEVEL;
}

/* clang-format off */
const struct view view_levels = {
	.name = "levels",
	.has_figures = has_figures,
	.slots = (const struct slot[]){
		{ COL_LEVEL }, { COL_SAMPLE_PCT }, { COL_SAMPLES }, { COL_LEVEL_CYCLES },
		{ COL_LATENCY_NS, RANK_MAIN }, { COL_TLB_MISS_PCT }, { COL_P50_NS, RANK_EXTRA },
		{ COL_P99_NS, RANK_EXTRA }, { COL_HISTOGRAM }, { COL_LOCAL, RANK_DATA },
		{ COL_REMOTE, RANK_DATA }, { COL_REMOTE_PCT, RANK_DATA }, { COL_ACCESS_PCT, RANK_DATA },
		{ COL_LATENCY_CYCLES, RANK_DATA }, SLOTS_OF_STALLS(RANK_DATA), { 0 } },
	.identity = COLUMNS(COL_LEVEL),
	.needs = { .events.every_level = true, .depth = DEPTH_SUMS },
	.payload_size = sizeof(struct level_row),
	.fill = fill,
	.title = "Where loads were served",
	.describe = describe_subject,
};
/* clang-format on */
