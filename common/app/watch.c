#include "common/app/watch.h"

#include "common/views/views.h"

void watch_add_needs(const struct run *run, struct machine_request *request)
{
	const struct query query = run_query(run, &view_advice);

	/* That view shows every user, and interrupts, which move unannounced. */
	request->inventory.carries = !vec_find(view, &run->options->views, *view == &view_devices);
	run_add_needs(run, &query, request);
}

void watch_take(struct run *run, const struct snapshot *snapshot)
{
	const struct query query = run_query(run, &view_advice);
	AUTO(table_free) struct table findings;

	builder_build_complete(&run->builder, &findings, snapshot, &query);
	if (run->history) {
		history_append(run->history, snapshot, &findings, &run->builder);
		run->output.history_failures = history_failures(run->history);
	}
	if (options_export(run->options))
		verdict_metrics_update(&run->output.verdict, &findings);
}
