/* The home window, and its twin with fills per instruction. */
#include "common/view/table.h"

static struct row *find_row(struct table *table, const struct cell *cell)
{
	return table_find_row(table, table_cell_process(table, cell)->serial);
}

static void fill(struct table *table)
{
	const int cpus = topology_cpu_count(&table->snapshot->topology);

	vec_each(process, &table->snapshot->processes) {
		struct row *row;

		if (!table_wants_process(table, process))
			continue;
		row = table_row(table, process->serial);
		row->process = process;
		row_set_run_time(row, process, cpus);
	}
	table_fold(table, BY_BAND, find_row);
	if (table->query.focus.group)
		table->subtitle =
			arena_printf(table->text, "In the group %s", table->query.focus.title);
}

static void describe(const struct table *table, FILE *out)
{
	const struct census *census = &table->snapshot->census;

	/* The census is of the living, and rows can be of those that have exited. */
	fprintf(out, "Monitoring %u processes and %u threads (",
		MAX(census->processes, (uint32_t)table->all.count),
		MAX(census->threads, (uint32_t)table->snapshot->threads.count));
	describe_interval(table, out);
}

/* clang-format off */
#define LEGACY_SLOTS(remote, local) (const struct slot[]){ \
	{ COL_PID, .width = 10 }, { COL_COMM, .width = 15 }, { remote, .width = 11 }, \
	{ local, .width = 11 }, { COL_RMA_PER_LMA, .width = 11 }, { COL_CPI, .width = 11 }, \
	{ COL_CPU_PCT, .width = 11 }, { 0 } }

const struct view view_processes = {
	.name = "processes",
	.slots = (const struct slot[]){
		{ COL_PID }, { COL_COMM }, { COL_CPU_PCT }, { COL_CORES, RANK_USUAL },
		{ COL_MEMORY_TIME_PCT, RANK_MAIN }, SLOTS_OF_SHARES, SLOTS_OF_LATENCY,
		SLOTS_OF_PERCENTILES, SLOTS_OF_COUNTERS, { COL_RPI, RANK_DATA }, { COL_LPI, RANK_DATA },
		{ COL_TREND, RANK_USUAL, .screen_only = true },
		{ COL_ACCESS_PCT, RANK_DATA }, { COL_EXITED, RANK_DATA }, { 0 } },
	.legacy = LEGACY_SLOTS(COL_RMA, COL_LMA),
	.sort = COL_CPU_PCT,
	.fill = fill,
	.describe = describe,
	.if_empty = "No process in scope ran in this interval.",
};

const struct view view_normalised = {
	.name = "normalised",
	.slots = (const struct slot[]){
		{ COL_PID }, { COL_COMM }, { COL_CPU_PCT }, { COL_RPI }, { COL_LPI },
		{ COL_RMA_PER_LMA, RANK_MAIN }, { COL_CPI, RANK_MAIN }, { COL_CORES, RANK_USUAL },
		{ COL_MEMORY_TIME_PCT, RANK_MAIN }, SLOTS_OF_SHARES, SLOTS_OF_LATENCY, { 0 } },
	.legacy = LEGACY_SLOTS(COL_RPI, COL_LPI),
	.sort = COL_CPU_PCT,
	.fill = fill,
	.describe = describe,
	.if_empty = "No process in scope ran in this interval.",
};
/* clang-format on */
