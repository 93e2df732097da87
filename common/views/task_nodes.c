/* One process or thread, by the node that it ran on. */
#include "common/views/views.h"

#include <math.h>

static struct row *find_row(struct table *table, const struct cell *cell)
{
	return table_find_row(table, cell->key.place);
}

/* The scheduler gives run time only as a total, which the samples share out. */
static void share_run_time(struct table *table)
{
	const unsigned int abilities = table->snapshot->origin.abilities;
	const enum measure clock = abilities & CAN_TELL_TIME ? MEASURE_MEMORY : MEASURE_CYCLES;
	const double total = table->total.tally.counter[clock];
	const struct snap_task *task = table_focus_task(table);

	vec_each(row, &table->all) {
		const int cpus =
			idset_count(&table->snapshot->topology.nodes.items[row->node].cpus);

		row_add_run_time(row, task, table->query.focus.thread ? 1 : cpus);
		if (table->all.count > 1 && task->run_ns > 0)
			row->run_ns *= total > 0 ? row->tally.counter[clock] / total : NAN;
	}
}

static void fill(struct table *table)
{
	for (size_t node = 0; node < table->snapshot->topology.nodes.count; node++)
		table_row(table, node)->node = (int)node;
	table_fold(table, BY_BAND, find_row);
	if (table->query.focus.thread)
		table_fold(table, BY_THREAD, find_row);
	table_count_served(table);
	share_run_time(table);
}

static void describe(const struct table *table, FILE *out)
{
	const struct focus subject = table_subject(table);

	if (subject.tid)
		fprintf(out, "Monitoring the thread %d in \"%s\" (", subject.tid, subject.name);
	else
		fprintf(out, "Monitoring the process \"%s\" (%d) (", subject.name, subject.pid);
}

/* clang-format off */
const struct view view_task_nodes = {
	.name = "task-nodes",
	.slots = (const struct slot[]){
		{ COL_NODE }, { COL_CPU_PCT }, { COL_CORES, RANK_USUAL }, { COL_SERVED_PCT, RANK_MAIN },
		SLOTS_OF_STALLS(RANK_VITAL), { COL_MEMORY_TIME_PCT, RANK_USUAL }, SLOTS_OF_SHARES,
		SLOTS_OF_LATENCY,
		SLOTS_OF_PERCENTILES, SLOTS_OF_COUNTERS, { COL_RPI, RANK_EXTRA }, { COL_LPI, RANK_EXTRA },
		{ 0 } },
	.legacy = (const struct slot[]){ { COL_NODE, .width = 5 }, LEGACY_SLOTS_OF_TASK, { 0 } },
	.sort = COL_NODE,
	.identity = COLUMNS(COL_NODE),
	.payload_size = sizeof(struct node_row),
	.fill = fill,
	.describe = describe,
};
/* clang-format on */
