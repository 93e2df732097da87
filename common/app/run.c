#include "common/app/run.h"

#include "common/app/shaping.h"
#include "common/export/html.h"
#include "common/util/text.h"
#include "common/views/culprit.h"
#include "common/views/views.h"

struct query run_query(const struct run *run, const struct view *view)
{
	return (struct query){ .view = view,
			       .focus.grouping = run->options->grouping,
			       .what_if = run->options->what_if,
			       .layout = run->options->layout,
			       .limits = run->options->limits,
			       .summary = run->options->summary,
			       .doubt = run->check.doubt };
}

/* A sum of resident memory would be wrong without the processes that have not run. */
static bool shows_idle(const struct options *options)
{
	return options->format == FORMAT_HTML ||
	       ((options->output_path || options->listen) &&
		vec_find(view, &options->views,
			 *view == &view_placement || *view == &view_group_placement));
}

void run_add_needs(const struct run *run, const struct query *query,
		   struct machine_request *request)
{
	const struct view *view = query->view;
	const struct focus *focus = &query->focus;
	const bool grouped = focus->grouping && !focus->process;
	const unsigned int parts = view_inventory_parts(view, grouped && view->sums_groups);
	struct inventory_request *inventory = &request->inventory;

	request->node_states |= view->needs.node_states;
	request->first_touches |= view->needs.objects || run->options->objects;
	inventory->batch = run->options->batch;
	inventory->focus = focus->pid;
	inventory->skips_idle =
		(run->options->check || run->options->acting || options_keep_watch(run->options)) &&
		!shows_idle(run->options);
	inventory->parts |= run->options->migrate || run->migrator ? INVENTORY_NAMES : 0;
	inventory->parts |= grouped ? grouping_needs(focus->grouping) : 0;
	if (!inventory->batch || !view->needs.inventory_is_minor)
		inventory->parts |= parts;
	else if (run->options->output_path ? run->options->format != FORMAT_PROMETHEUS
					   : !run->options->listen)
		inventory->background_parts |= parts;
}

void run_note_end(struct run *run)
{
	const struct options *options = run->options;
	/* Otherwise a signal or a key is the usual way to end. */
	const bool planned = options->command || options->duration_s || options->iterations ||
			     options->limits.list.count;

	if (run->ended)
		return;
	run->ended = true;
	if ((planned && (run->signals.interruption || !run->feed.ended)) ||
	    (options->command && !command_has_ended(&run->command)))
		run->end = END_CUT_SHORT;
	else if (command_has_failed(&run->command))
		run->end = END_FAILED;
}

int run_dump(struct run *run, const struct table *table, struct error *error)
{
	struct membuf buffer;

	if (!run->dump.wanted)
		return 0;
	print_dump(membuf_open(&buffer), table);
	return outfile_send(&run->dump, &buffer, run->signals.quit, error);
}

/* The summary of a prediction starts with its result, and with what to change. */
static void print_prediction(struct run *run, FILE *out, const struct snapshot *snapshot)
{
	const struct query query = run_query(run, &view_processes);
	AUTO(table_free) struct table scope;
	AUTO_FREE char *headline = NULL, *culprit = NULL, *escaped = NULL;

	builder_build_complete(&run->builder, &scope, snapshot, &query);
	headline = culprit_headline(&scope);
	if (culprit_is_wanted(&scope))
		culprit = culprit_describe(COL_WHATIF_PCT, &run->builder, snapshot, query);
	escaped = text_escape(culprit ?: "");
	if (headline)
		fprintf(out, "%s.%s%s\n", headline, culprit ? " " : "", escaped);
}

int run_print(struct run *run, const struct snapshot *snapshot, struct error *error)
{
	const struct options *options = run->options;
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);
	int status = 0;

	if (options->format == FORMAT_TEXT && options->summary && options->what_if &&
	    !run->builder.baseline)
		print_prediction(run, out, snapshot);
	output_heading(&run->output, out, snapshot);
	if (options->format == FORMAT_HTML)
		print_html(out, &run->builder, snapshot, run_query(run, &view_processes));
	for (size_t i = 0; options->format != FORMAT_HTML && i < options->views.count; i++) {
		/* The view of --check has no stacks. */
		struct query query =
			run_query(run, options->format == FORMAT_FOLDED ? &view_callchains
									: options->views.items[i]);
		struct slot slots[COL_COUNT];
		AUTO(table_free) struct table table;

		shaping_apply(options, &query, slots);
		builder_build_complete(&run->builder, &table, snapshot, &query);
		output_table(&run->output, out, &table);
		status = status ? status : run_dump(run, &table, error);
	}
	output_metrics(&run->output, out, snapshot);
	if (status == 0)
		return output_send(&run->output, &buffer, run->signals.quit, error);
	free(membuf_close(&buffer));
	return status;
}
