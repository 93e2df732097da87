/* One task's share of the last-level cache, and its memory bandwidth, from resctrl. */
#include "common/sys/resctrl.h"
#include "common/views/views.h"

#include <math.h>

static struct row *find_row(struct table *table, const struct cell *cell)
{
	(void)cell;
	return &table->all.items[0];
}

static void fill(struct table *table)
{
	static const struct cache_use unknown = { NAN, NAN, NAN };
	const struct cache_use *use = table->inputs.cache_use ? table->inputs.cache_use : &unknown;
	const struct snap_task *task = table_focus_task(table);
	const double seconds = table->snapshot->seconds;
	struct row *row = table_row(table, 0);

	row->process = row->thread = task;
	row_add_run_time(row, task, topology_cpu_count(&table->snapshot->topology));
	table_fold(table, BY_BAND, find_row);
	if (*use->problem.text)
		table->notice = use->problem.text;
	*(struct cache_use_row *)row->payload =
		(struct cache_use_row){ use->occupancy, use->total_rate * seconds,
					use->local_rate * seconds };
}

static void describe_occupancy(const struct table *table, FILE *out)
{
	fprintf(out, "Monitoring a %s with LLC occupancy (",
		table->query.focus.tid ? "thread" : "process");
}

static void describe_bandwidth(const struct table *table, FILE *out)
{
	fprintf(out, "Monitoring a %s with memory bandwidth (",
		table->query.focus.tid ? "thread" : "process");
}

/* clang-format off */
const struct view view_occupancy = {
	.name = "occupancy",
	.slots = (const struct slot[]){
		{ COL_TASK_ID }, { COL_COMM }, { COL_LLC_OCCUPANCY }, { COL_CPU_PCT }, { COL_REMOTE_PCT },
		{ COL_RMA, RANK_MAIN }, { COL_LMA, RANK_MAIN }, { 0 } },
	.legacy = (const struct slot[]){
		{ COL_TASK_ID, .width = 10, .prefix = "*" }, { COL_COMM, .width = 15 },
		{ COL_RMA, .width = 11 }, { COL_LMA, .width = 11 }, { COL_LLC_OCCUPANCY, .width = 21 },
		{ COL_CPU_PCT, .width = 11 }, { 0 } },
	.needs.cache_use = true,
	.payload_size = sizeof(struct cache_use_row),
	.fill = fill,
	.describe = describe_occupancy,
};

const struct view view_bandwidth = {
	.name = "bandwidth",
	.slots = (const struct slot[]){
		{ COL_TASK_ID }, { COL_COMM }, { COL_BANDWIDTH_TOTAL, .suffix = "MB" },
		{ COL_BANDWIDTH_LOCAL, .suffix = "MB" }, { COL_CPU_PCT }, { COL_REMOTE_PCT },
		{ COL_RMA, RANK_MAIN }, { COL_LMA, RANK_MAIN }, { 0 } },
	.legacy = (const struct slot[]){
		{ COL_TASK_ID, .width = 10, .prefix = "*" }, { COL_COMM, .width = 15 },
		{ COL_RMA, .width = 10 }, { COL_LMA, .width = 10 },
		{ COL_BANDWIDTH_TOTAL, .width = 14, .suffix = "MB" },
		{ COL_BANDWIDTH_LOCAL, .width = 14, .suffix = "MB" }, { COL_CPU_PCT, .width = 10 }, { 0 } },
	.needs.cache_use = true,
	.payload_size = sizeof(struct cache_use_row),
	.fill = fill,
	.describe = describe_bandwidth,
};
/* clang-format on */
