/*
 * The home window; its twins with fills or cache events per instruction; and the same by command
 * name, service or another grouping, so that a storm of short processes is one row.
 */
#include "common/table/costs.h"
#include "common/table/what_if.h"
#include "common/views/views.h"

static struct row *find_row(struct table *table, const struct cell *cell)
{
	return table_find_row(table, table_owner(table, cell_process(table->snapshot, cell)));
}

static void fill(struct table *table)
{
	const int cpus = topology_cpu_count(&table->snapshot->topology);

	vec_each(process, &table->snapshot->processes) {
		struct row *row;

		if (!table_wants_process(table, process))
			continue;
		row = table_row(table, table_owner(table, process));
		row_add_process(table, row, process);
		row_add_run_time(row, process, cpus);
		/* A row of the groups view stands for no one process. */
		if (table->query.view->needs_grouping)
			row->process = NULL;
	}
	table_fold(table, BY_BAND, find_row);
	what_if_fold(table, find_row);
	costs_fold_supposed(table, find_row);
	if (table->query.focus.group)
		table->subtitle =
			arena_printf(table->text, "In the group %s", table->query.focus.title);
}

static void describe(const struct table *table, FILE *out)
{
	const struct snapshot *snapshot = table->snapshot;
	uint32_t processes = 0;

	vec_each(process, &snapshot->processes)
		processes +=
			table_wants_process(table, process) ? snapshot_count_tasks(process, 1) : 0;
	/* The census is of the living, and rows can be of those that have exited. */
	fprintf(out, "Monitoring %u processes ", MAX(snapshot->census.processes, processes));
	/* A history does not keep a process's threads. */
	if (!snapshot->past)
		fprintf(out, "and %u threads ",
			MAX(snapshot->census.threads,
			    snapshot_count_tasks(snapshot->threads.items,
						 snapshot->threads.count)));
	fputc('(', out);
}

static void describe_groups(const struct table *table, FILE *out)
{
	fprintf(out, "Monitoring %u processes by %s (",
		MAX(table->snapshot->census.processes,
		    snapshot_count_tasks(table->snapshot->processes.items,
					 table->snapshot->processes.count)),
		table->query.focus.grouping == GROUP_COMM
			? "command name"
			: grouping_name(table->query.focus.grouping));
}

static bool counts_caches(const struct snapshot *snapshot)
{
	return snapshot->origin.abilities & CAN_WATCH_CACHES && !snapshot->origin.unprivileged;
}

static void fill_cache(struct table *table)
{
	if (counts_caches(table->snapshot))
		fill(table);
	else
		table->notice = table->query.view->if_unable;
}

static bool counts_instructions(const struct snapshot *snapshot)
{
	return column_exists(COL_RPI, snapshot->origin.abilities) ||
	       column_exists(COL_CPI, snapshot->origin.abilities);
}

/* clang-format off */
#define LEGACY_SLOTS(remote, local) (const struct slot[]){ \
	{ COL_PID, .width = 10 }, { COL_COMM, .width = 15 }, { remote, .width = 11 }, \
	{ local, .width = 11 }, { COL_RMA_PER_LMA, .width = 11 }, { COL_CPI, .width = 11 }, \
	{ COL_CPU_PCT, .width = 11 }, { 0 } }

const struct view view_processes = {
	.name = "processes",
	.in_history = true,
	.lists_processes = true,
	.compares = true,
	.supposes = true,
	.slots = (const struct slot[]){
		{ COL_PID }, { COL_COMM }, { COL_CPU_PCT }, { COL_CORES, RANK_USUAL },
		SLOTS_OF_STALLS(RANK_VITAL), { COL_MEMORY_TIME_PCT, RANK_USUAL }, SLOTS_OF_SHARES,
		SLOTS_OF_LATENCY,
		SLOTS_OF_PERCENTILES, SLOTS_OF_COUNTERS, { COL_RPI, RANK_DATA }, { COL_LPI, RANK_DATA },
		{ COL_TREND, RANK_USUAL, .screen_only = true },
		{ COL_ACCESS_PCT, RANK_DATA }, { COL_EXITED, RANK_DATA }, SLOTS_OF_WHAT_IF,
		SLOTS_OF_FLOORS(RANK_USUAL), { COL_PROCESS_CMDLINE, RANK_EXTRA, .screen_only = true },
		{ COL_RANK, RANK_MAIN, ADDED_LATER, .if_ranks = true }, { 0 } },
	.legacy = LEGACY_SLOTS(COL_RMA, COL_LMA),
	.sort = COL_CPU_PCT,
	.needs = { .depth = DEPTH_SUMS, .trends = true },
	.grouped = &view_groups,
	.rank_keys = rank_keys_of_tasks,
	.dump_style = DUMP_MARKS_SORT,
	.fill = fill,
	.describe = describe,
	.if_empty = "No process in scope ran in this interval.",
};

const struct view view_normalised = {
	.name = "normalised",
	.in_history = true,
	.has_figures = counts_instructions,
	.lists_processes = true,
	.slots = (const struct slot[]){
		{ COL_PID }, { COL_COMM }, { COL_CPU_PCT }, { COL_RPI }, { COL_LPI },
		{ COL_RMA_PER_LMA, RANK_MAIN }, { COL_CPI, RANK_MAIN }, { COL_CORES, RANK_USUAL },
		SLOTS_OF_STALLS(RANK_VITAL), { COL_MEMORY_TIME_PCT, RANK_USUAL }, SLOTS_OF_SHARES,
		SLOTS_OF_LATENCY, { 0 } },
	.legacy = LEGACY_SLOTS(COL_RPI, COL_LPI),
	.sort = COL_CPU_PCT,
	.twin = &view_processes,
	.rank_keys = COLUMNS(COL_RPI, COL_LPI, COL_RMA_PER_LMA, COL_CPI, COL_CPU_PCT),
	.dump_style = DUMP_MARKS_SORT,
	.fill = fill,
	.describe = describe,
	.if_empty = "No process in scope ran in this interval.",
};

const struct view view_groups = {
	.name = "groups",
	.in_history = true,
	.lists_processes = true,
	.needs_grouping = true,
	.compares = true,
	.supposes = true,
	.slots = (const struct slot[]){
		{ COL_GROUP }, { COL_PROCESSES }, { COL_CPU_PCT }, { COL_CORES, RANK_USUAL },
		SLOTS_OF_STALLS(RANK_VITAL), { COL_MEMORY_TIME_PCT, RANK_USUAL }, SLOTS_OF_SHARES,
		SLOTS_OF_LATENCY,
		SLOTS_OF_PERCENTILES, SLOTS_OF_COUNTERS, { COL_TREND, RANK_USUAL, .screen_only = true },
		{ COL_ACCESS_PCT, RANK_DATA }, SLOTS_OF_WHAT_IF, SLOTS_OF_FLOORS(RANK_USUAL), { 0 } },
	.sort = COL_CPU_PCT,
	.identity = COLUMNS(COL_GROUP),
	.needs = { .depth = DEPTH_SUMS, .trends = true },
	.rank_keys = rank_keys_of_tasks,
	.sums_groups = true,
	.fill = fill,
	.describe = describe_groups,
	.if_empty = "No process in scope ran in this interval.",
};

#define CACHE_SLOTS(event, rank) { COL_##event##_PKI, rank }, { COL_##event, RANK_DATA }

const struct view view_cache = {
	.name = "cache",
	.has_figures = counts_caches,
	.slots = (const struct slot[]){
		{ COL_PID }, { COL_COMM }, SLOTS_OF_GROUP, { COL_CPU_PCT }, { COL_CPI, RANK_USUAL },
		{ COL_INSTRUCTIONS, RANK_EXTRA }, CACHE_SLOTS(L1D_ACCESSES, RANK_USUAL),
		CACHE_SLOTS(L1D_MISSES, RANK_MAIN), CACHE_SLOTS(L1I_MISSES, RANK_MAIN),
		CACHE_SLOTS(DTLB_L1_MISSES, RANK_MAIN), CACHE_SLOTS(DTLB_WALKS, RANK_MAIN),
		CACHE_SLOTS(ITLB_L2_HITS, RANK_USUAL), CACHE_SLOTS(ITLB_WALKS, RANK_MAIN),
		CACHE_SLOTS(BRANCHES, RANK_USUAL), CACHE_SLOTS(MISPREDICTS, RANK_MAIN),
		CACHE_SLOTS(REMOTE_CACHE_FILLS, RANK_USUAL), { COL_RPI, RANK_EXTRA }, { COL_LPI, RANK_EXTRA },
		{ COL_RMA, RANK_DATA }, { COL_LMA, RANK_DATA }, { COL_CXL_FILLS, RANK_EXTRA }, { 0 } },
	.sort = COL_CPU_PCT,
	.needs = { .ability = 1U << MEASURE_L1D_MISSES, .events.cache_events = true },
	.if_unable = "The cache view needs the counters of AMD Zen, sampled or recorded as root.",
	.sums_groups = true,
	.fill = fill_cache,
	.title = "Cache, TLB and branch events for each 1000 instructions",
	.if_empty = "No process in scope ran in this interval.",
};
/* clang-format on */
