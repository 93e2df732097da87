/* One task's share of the last-level cache, and its memory bandwidth, from resctrl. */
#include "common/lookup/lookups.h"
#include "common/view/table.h"

#include <math.h>

static struct row *find_row(struct table *table, const struct cell *cell)
{
	(void)cell;
	return &table->all.items[0];
}

static void fill(struct table *table)
{
	const struct focus *focus = &table->query.focus;
	const struct question question = { ABOUT_CACHE_USE, focus->pid, focus->tid };
	const struct snap_task *task = table_focus_task(table);
	const struct cache_use *use = &(struct cache_use){ NAN, NAN, NAN, { "" } };
	const struct answer *answer = NULL;
	struct row *row = table_row(table, 0);

	row->process = row->thread = task;
	row_set_run_time(row, task, topology_cpu_count(&table->snapshot->topology));
	table_fold(table, BY_BAND, find_row);

	if (table->query.lookups && !task->exited)
		answer = lookups_ask(table->query.lookups,
				     hash_mix(focus->process << 32, focus->thread), &question);
	if (answer)
		use = answer->cache_use;
	if (*use->problem.text)
		table->notice = use->problem.text;
	row->own[OWN_OCCUPANCY] = use->occupancy;
	row->own[OWN_TOTAL_BYTES] = use->total_rate * table->snapshot->seconds;
	row->own[OWN_LOCAL_BYTES] = use->local_rate * table->snapshot->seconds;
}

static void describe(const struct table *table, FILE *out)
{
	fprintf(out, "Monitoring a %s with %s (", table->query.focus.tid ? "thread" : "process",
		table->query.view == &view_occupancy ? "LLC occupancy" : "memory bandwidth");
	describe_interval(table, out);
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
	.fill = fill,
	.describe = describe,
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
	.fill = fill,
	.describe = describe,
};
/* clang-format on */
