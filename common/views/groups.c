/* Processes by command name, service or another grouping, so that a storm of short ones is one row.
 */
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
		struct row *row = table_row(table, table_owner(table, process));

		row_add_process(table, row, process);
		row_add_run_time(row, process, cpus);
		row->process = NULL;
	}
	table_fold(table, BY_BAND, find_row);
	what_if_fold(table, find_row);
}

static void describe(const struct table *table, FILE *out)
{
	fprintf(out, "Monitoring %u processes by %s (",
		MAX(table->snapshot->census.processes,
		    snapshot_count_tasks(table->snapshot->processes.items,
					 table->snapshot->processes.count)),
		table->query.focus.grouping == GROUP_COMM
			? "command name"
			: grouping_name(table->query.focus.grouping));
	describe_interval(table, out);
}

/* clang-format off */
const struct view view_groups = {
	.name = "groups",
	.lists_processes = true,
	.needs_grouping = true,
	.compares = true,
	.supposes = true,
	.slots = (const struct slot[]){
		{ COL_GROUP }, { COL_PROCESSES }, { COL_CPU_PCT }, { COL_CORES, RANK_USUAL },
		SLOTS_OF_STALLS(RANK_VITAL), { COL_MEMORY_TIME_PCT, RANK_USUAL }, SLOTS_OF_SHARES,
		SLOTS_OF_LATENCY,
		SLOTS_OF_PERCENTILES, SLOTS_OF_COUNTERS, { COL_TREND, RANK_USUAL, .screen_only = true },
		{ COL_ACCESS_PCT, RANK_DATA }, SLOTS_OF_WHAT_IF, { 0 } },
	.sort = COL_CPU_PCT,
	.identity = COLUMNS(COL_GROUP),
	.needs = { .depth = DEPTH_SUMS, .history = true },
	.rank_keys = rank_keys_of_tasks,
	.sums_groups = true,
	.fill = fill,
	.describe = describe,
	.if_empty = "No process in scope ran in this interval.",
};
/* clang-format on */
