/* Which of a table's columns are worth showing to people. */
#include "common/export/print.h"

/* A group takes the place of the process. */
static bool suits_grouping(const struct table *table, const struct slot *slot)
{
	const struct focus *focus = &table->query.focus;
	const struct view *view = table->query.view;
	const bool of_process = slot->column == COL_PID || slot->column == COL_COMM;

	if (slot->if_grouped)
		return table->groups && !focus->process &&
		       !(focus->group && slot->column == COL_GROUP);
	return !of_process || !table_is_grouped(table) || view->keeps_process ||
	       view->slots[0].column == COL_GROUP || table->before;
}

static bool has_vcpus(const struct table *table)
{
	return vec_find(process, &table->snapshot->processes,
			process->entry && table_wants_process(table, process) &&
				vec_find(thread, &process->entry->threads, thread->is_vcpu));
}

bool slot_has_values(const struct table *table, const struct slot *slot)
{
	return !table->rows.count ||
	       vec_find(row, &table->rows, column_read(slot->column, table, *row).known);
}

bool slot_is_offered(const struct table *table, const struct slot *slot)
{
	/* In a window on one process, every row would repeat it. */
	const bool repeats =
		table->query.focus.process &&
		(slot->column == COL_PID ||
		 (slot->column == COL_COMM && table->query.view->slots[0].column == COL_PID &&
		  !table->query.view->lists_threads));
	/* With one node these can say nothing. */
	const bool idle =
		table->snapshot->topology.nodes.count == 1 &&
		(slot->column == COL_TREND || slot->column == COL_MARGIN ||
		 slot->column == COL_CROSS_SOCKET_PCT || slot->column == COL_REMOTE_STALL_PCT ||
		 slot->column == COL_UNPLACED || slot->column == COL_FILLS_REMOTE_PCT ||
		 slot->column == COL_RESIDENT_BY_NODE || slot->column == COL_THREAD_NODE ||
		 slot->column == COL_HINT_FAULTS || slot->column == COL_MIGRATED ||
		 (slot->column == COL_PROBE_NS && table->query.view->shape != SHAPE_UPRIGHT) ||
		 column_get(slot->column)->unit == UNIT_SPLIT);

	return slot->rank < RANK_DATA && !repeats && !idle && suits_grouping(table, slot) &&
	       table_has_use_for(table, slot) &&
	       (slot->column != COL_SOURCE_TEXT || slot_has_values(table, slot)) &&
	       (slot->column != COL_PROCESS_CMDLINE || !table->snapshot->origin.recorded ||
		table->snapshot->inventory) &&
	       (slot->column != COL_VCPU || has_vcpus(table)) &&
	       column_exists(slot->column, table->snapshot->origin.abilities);
}
