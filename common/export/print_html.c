/* The report: one file, from the verdict down to the call chains. */
#include "common/advice/wording.h"
#include "common/export/html.h"
#include "common/export/print.h"
#include "common/table/bounds.h"
#include "common/table/diff.h"
#include "common/table/notes.h"
#include "common/table/past.h"
#include "common/util/text.h"
#include "common/views/culprit.h"
#include "common/views/views.h"

#include <math.h>

#define MOST_ROWS 15
/* Of all accesses. */
#define LEAST_ROW_PCT 0.1
/* From this supposed remote share on, the headline warns. */
#define NOTABLE_WHAT_IF_PCT 10
#define MOST_UNADVISED 12

struct html_report {
	FILE *out;
	struct table_builder *builder;
	const struct snapshot *snapshot;
	struct query query;
};

static void build(const struct html_report *report, struct table *table, const struct view *view,
		  struct query query)
{
	query.view = view;
	query.what_if = report->query.what_if;
	query.layout = report->query.layout;
	query.limits = report->query.limits;
	query.summary = true;
	query.doubt = report->query.doubt;
	builder_build_complete(report->builder, table, report->snapshot, &query);
}

PRINTF(2, 3) static void put_note(FILE *out, const char *format, ...)
{
	char text[8192];

	FORMAT_INTO(text, format);
	fputs("<p class=\"note\">", out);
	html_text(out, text);
	fputs("</p>\n", out);
}

static void put_advice_row(FILE *out, const struct table *advice, const struct row *row)
{
	fputs("<div class=\"advice\"><h3>", out);
	if (row->process) {
		html_value(out, COL_COMM, advice, row);
		fprintf(out, " (%d)", row->process->id);
	} else {
		fputs("The machine", out);
	}
	if (column_read(COL_FINDING_SERVICE, advice, row).known) {
		fputs(" of ", out);
		html_value(out, COL_FINDING_SERVICE, advice, row);
	}
	fputs(": <span data-key=\"cause\">", out);
	html_text(out, row->label);
	fputs("</span>", out);
	if (column_read(COL_REMOTE_PCT, advice, row).known &&
	    column_read(COL_PREDICTED_PCT, advice, row).known) {
		fputs(", <span data-key=\"remote_pct\">", out);
		html_value(out, COL_REMOTE_PCT, advice, row);
		fputs("</span>% remote, and ", out);
		html_value(out, COL_PREDICTED_PCT, advice, row);
		fputs("% after the fix", out);
	}
	fputs("</h3><dl>", out);
	for (const enum column_id *id = advice->query.view->paragraphs; *id; id++) {
		if (!column_read(*id, advice, row).known)
			continue;
		fprintf(out, "<dt>%s</dt><dd data-key=\"%s\">%s", column_get(*id)->title,
			column_get(*id)->key, *id == COL_EVIDENCE ? "" : "<code>");
		html_value(out, *id, advice, row);
		fputs(*id == COL_EVIDENCE ? "</dd>" : "</code></dd>", out);
	}
	fputs("</dl></div>\n", out);
}

static void put_scope_figure(FILE *out, const struct table *scope)
{
	static const char *const names[COL_COUNT] = {
		[COL_WHATIF_PCT] = "The predicted remote share",
		[COL_REMOTE_PCT] = "The remote share",
		[COL_STALL_PCT] = "The share of run time that waits for memory",
	};
	const enum column_id column = bounds_main_column(scope);
	const char *unit = column == COL_LATENCY_CYCLES ? "" : "%";
	const struct estimate now = bounds_of(column, scope, &scope->total);
	struct estimate before = { NAN };

	if (isnan(now.value))
		return;
	if (scope->before)
		before = bounds_of(column, scope->before, &scope->before->total);
	fprintf(out, "<p id=\"figure\">%s is <b>%.1f%s</b> ± %.1f",
		names[column] ?: "The mean latency in cycles", now.value, unit, now.margin);
	if (!isnan(before.value))
		fprintf(out, ", against <b>%.1f%s</b> ± %.1f before", before.value, unit,
			before.margin);
	fputs(".</p>\n", out);
}

static const char *headline_of(const struct table *advice)
{
	if (advice->inputs.advice->verdict == VERDICT_UNKNOWN)
		return "No verdict";
	if (advice->rows.count && advice->snapshot->past)
		return "There were findings in this time";
	if (advice->rows.count && !advice->inputs.advice->advised.count)
		return "The machine is short of memory, or badly set up";
	if (advice->rows.count)
		return advice_basis(advice->inputs.advice) != BASIS_SAMPLES
			       ? "A service is badly placed"
			       : "Time is lost to remote memory";
	return advice->snapshot->topology.nodes.count > 1 ? "Healthy: no move would gain"
							  : "One node: nothing is remote";
}

static const char *headline_of_change(const char *change)
{
	if (strcmp(change, "better") == 0)
		return "Better than before";
	if (strcmp(change, "worse") == 0)
		return "Worse than before";
	return strcmp(change, "same") == 0 ? "The same as before" : "Too little data to compare";
}

/* It answers what was asked: a comparison, a prediction, or else whether to act. */
static void put_headline(FILE *out, const struct table *scope, const struct table *advice)
{
	static const char *const classes[] = {
		[PROOF_CANNOT_TELL] = "unknown", [PROOF_NO] = "healthy", [PROOF_YES] = "findings"
	};
	const struct estimate supposed = bounds_to_judge(COL_WHATIF_PCT, scope, &scope->total);
	AUTO_FREE char *prediction = culprit_headline(scope);

	if (scope->before)
		fprintf(out, "<h1 class=\"%s\">%s</h1>\n", diff_total_change(scope),
			headline_of_change(diff_total_change(scope)));
	else if (!advice->rows.count && prediction)
		fprintf(out, "<h1 class=\"%s\">%s</h1>\n",
			classes[estimate_above(supposed, NOTABLE_WHAT_IF_PCT)], prediction);
	else if (!advice->rows.count && scope->query.what_if)
		fputs("<h1 class=\"unknown\">No prediction</h1>\n", out);
	else
		fprintf(out, "<h1 class=\"%s\">%s</h1>\n",
			verdict_name(advice->inputs.advice->verdict), headline_of(advice));
}

static void put_unadvised(FILE *out, const struct advice *advice)
{
	for (size_t i = 0; i < MIN(advice->unadvised.count, MOST_UNADVISED); i++) {
		const struct unadvised *each = &advice->unadvised.items[i];
		AUTO_FREE char *text = wording_of_unadvised(advice, each);

		put_note(out, "No advice for %s (%d). %s", unadvised_name(each),
			 unadvised_pid(each), text);
	}
}

static void put_culprit(const struct html_report *report, const struct table *scope)
{
	AUTO_FREE char *text = !scope->before && culprit_is_wanted(scope)
				       ? culprit_describe(COL_WHATIF_PCT, report->builder,
							  report->snapshot, scope->query)
				       : NULL;

	if (!text)
		return;
	fputs("<p id=\"culprit\">", report->out);
	html_text(report->out, text);
	fputs("</p>\n", report->out);
}

static void put_verdict(const struct html_report *report)
{
	FILE *out = report->out;
	AUTO(table_free) struct table advice, scope;

	build(report, &advice, &view_advice, (struct query){ 0 });
	build(report, &scope, &view_processes, (struct query){ 0 });
	put_headline(out, &scope, &advice);
	put_culprit(report, &scope);
	if (report->snapshot->past)
		put_note(out, "This is the history %s. %s",
			 past_span(scope.text, report->snapshot->past->asked_from_ns,
				   report->snapshot->past->asked_until_ns),
			 report->snapshot->past->note ?: "");
	put_scope_figure(out, &scope);
	vec_each(row, &advice.rows)
		put_advice_row(out, &advice, *row);
	put_unadvised(out, advice.inputs.advice);
	put_note(out, "%s", advice.notice ? advice.notice : "");
}

static void put_machine(const struct html_report *report)
{
	struct machine_tables tables;

	fputs("<h2>The machine</h2>\n", report->out);
	build(report, &tables.nodes, &view_nodes, (struct query){ .alone = true });
	build(report, &tables.matrix, &view_matrix, (struct query){ .sort = COL_ACCESS_PCT });
	build(report, &tables.services, &view_group_placement,
	      (struct query){ .focus.grouping = GROUP_SERVICE, .sort = COL_RSS });
	build(report, &tables.devices, &view_devices, (struct query){ 0 });
	html_machine(report->out, &tables);
	table_free(&tables.nodes);
	table_free(&tables.matrix);
	table_free(&tables.services);
	table_free(&tables.devices);
}

static bool is_notable(const struct table *table, const struct row *row)
{
	const enum column_id id = table->sorted_by;

	if (id == COL_REMOTE_COST_PCT &&
	    column_read(COL_ACCESS_PCT, table, row).number >= LEAST_ROW_PCT)
		return true;
	return (id != COL_ACCESS_PCT && id != COL_REMOTE_COST_PCT && !table->before) ||
	       column_read(id, table, row).number >= LEAST_ROW_PCT;
}

/* The rows of data and code are sorted by their shares, and most have a sample or two. */
static size_t count_notable(const struct table *table)
{
	size_t count = MIN(table->rows.count, MOST_ROWS);

	while (count > 1 && !is_notable(table, table->rows.items[count - 1]))
		count--;
	return count;
}

static void put_top(const struct html_report *report, const char *title, const struct view *view)
{
	AUTO(table_free) struct table table;

	fprintf(report->out, "<h2>%s</h2>\n", title);
	build(report, &table, report->query.focus.grouping && view->grouped ? view->grouped : view,
	      report->query);
	html_table(report->out, &table, count_notable(&table));
}

static void put_notes(FILE *out, const struct snapshot *snapshot)
{
	AUTO_FREE char *time = format_time(snapshot->wall_ns);
	AUTO_FREE char *counts = notes_sample_counts(snapshot);
	AUTO(notes_free) struct notes notes;

	fputs("<h2>This run</h2>\n", out);
	put_note(out, "%.1f s%s%s. The source is %s: %s. %s. Made by numatop " NUMATOP_VERSION ".",
		 snapshot->seconds, time ? ", up to " : "", time ? time : "",
		 snapshot->origin.source, snapshot->origin.measures, counts);
	notes_collect(&notes, snapshot);
	vec_each(line, &notes.lines)
		put_note(out, "%s", *line);
}

void print_html(FILE *out, struct table_builder *builder, const struct snapshot *snapshot,
		struct query query)
{
	const struct html_report report = { out, builder, snapshot, query };
	AUTO(table_free) struct table chains;

	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"style-src 'unsafe-inline'\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<title>numatop report</title>\n<style>\n%s</style></head><body>\n",
		html_style);
	put_verdict(&report);
	put_machine(&report);
	html_timeline(out, snapshot, builder->baseline ? builder->baseline->snapshot : NULL);
	put_top(&report, query.focus.grouping ? "Groups" : "Processes", &view_processes);
	if (query.what_if && !builder->baseline)
		put_top(&report, "The code that placed the data", &view_callers);
	if (!snapshot->past)
		put_top(&report, "Data objects", &view_objects);
	/* A fix moves lines, and leaves the names of functions. */
	if (builder->baseline || snapshot->past)
		put_top(&report, "Functions", &view_functions);
	else
		put_top(&report, "Lines of code", &view_lines);
	build(&report, &chains, &view_callchains, query);
	if (!snapshot->past)
		html_flames(out, &chains);
	put_notes(out, snapshot);
	fputs("</body></html>\n", out);
}
