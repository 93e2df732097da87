#include "common/ui/idle.h"

/* Less than this is shown as 0.00 cores. */
#define LEAST_CORES 0.005

static bool lists_processes(const struct table *table)
{
	return !table->before && table->query.view->lists_processes;
}

/* A run time that was not measured is NAN, which is not less than anything. */
static bool is_hidden(const struct table *table, const struct row *row, uint64_t kept)
{
	return row->key != kept && !row->tally.samples &&
	       row->run_ns < LEAST_CORES * table->snapshot->seconds * NS_PER_S;
}

void idle_rows_hide(struct table *table, uint64_t kept)
{
	if (!lists_processes(table) || table->snapshot->census.narrow || *table->query.search ||
	    table->query.focus.group)
		return;
	/* An empty table would say that nothing ran. */
	if (vec_find(row, &table->rows, !is_hidden(table, *row, kept)))
		vec_keep(row, &table->rows, !is_hidden(table, *row, kept));
}

int idle_rows_listed(const struct table *table)
{
	const struct snapshot *snapshot = table->snapshot;
	size_t listed = 0;

	if (!lists_processes(table))
		return -1;
	vec_each(row, &table->rows)
		listed += MAX((*row)->members, 1);
	return listed < MAX(snapshot->census.processes, snapshot->processes.count) ? (int)listed
										   : -1;
}
