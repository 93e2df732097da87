/* Processes by command name, cgroup or container, so that a storm of short ones is one row. */
#include "common/view/grouping.h"
#include "common/view/table.h"

#include <math.h>

static struct row *find_row(struct table *table, const struct cell *cell)
{
	const uint64_t *keys = table->scratch;

	return table_find_row(table, keys[cell_owner(table->snapshot, cell)]);
}

static void fill(struct table *table)
{
	const struct snapshot *snapshot = table->snapshot;
	AUTO_FREE uint64_t *keys = xcalloc(snapshot->processes.count, sizeof(*keys));
	const int cpus = topology_cpu_count(&snapshot->topology);

	for (size_t i = 0; i < snapshot->processes.count; i++) {
		const struct snap_task *process = &snapshot->processes.items[i];
		const char *label =
			grouping_label(table->query.focus.grouping, process, table->text);
		struct row *row = table_row(table, keys[i] = grouping_key(label));

		row->label = label;
		row->cpus = cpus;
		row->members++;
		row->estimated |= process->estimated;
		if (!isnan(process->run_ns))
			row->run_ns = fmax(row->run_ns, 0) + process->run_ns;
	}
	table->scratch = keys;
	table_fold(table, BY_BAND, find_row);
}

static void describe(const struct table *table, FILE *out)
{
	fprintf(out, "Monitoring %u processes by %s (",
		MAX(table->snapshot->census.processes, (uint32_t)table->snapshot->processes.count),
		table->query.focus.grouping == GROUP_COMM
			? "command name"
			: grouping_name(table->query.focus.grouping));
	describe_interval(table, out);
}

/* clang-format off */
const struct view view_groups = {
	.name = "groups",
	.slots = (const struct slot[]){
		{ COL_GROUP }, { COL_PROCESSES }, { COL_CPU_PCT }, { COL_CORES, RANK_USUAL },
		SLOTS_OF_STALLS(RANK_VITAL), { COL_MEMORY_TIME_PCT, RANK_USUAL }, SLOTS_OF_SHARES,
		SLOTS_OF_LATENCY,
		SLOTS_OF_PERCENTILES, SLOTS_OF_COUNTERS, { COL_TREND, RANK_USUAL, .screen_only = true },
		{ COL_ACCESS_PCT, RANK_DATA }, { 0 } },
	.sort = COL_CPU_PCT,
	.identity = COLUMNS(COL_GROUP),
	.needs = { .depth = DEPTH_SUMS, .history = true },
	.rank_keys = rank_keys_of_tasks,
	.is_home = true,
	.fill = fill,
	.describe = describe,
	.if_empty = "No process in scope ran in this interval.",
};
/* clang-format on */
