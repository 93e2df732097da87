/* The text of --check: a verdict and what it rests on, cut to fit one small screen. */
#include "common/advice/machine_wording.h"
#include "common/advice/wording.h"
#include "common/export/print.h"
#include "common/table/notes.h"
#include "common/table/past.h"
#include "common/util/text.h"

#include <math.h>

#define SCREEN_COLUMNS 80
/* Of 24. The last is the prompt's. */
#define SCREEN_LINES 23
#define INDENT "   "

/* Breaks escaped text at spaces. `lead` begins the first line, and `margin` each further one. */
static void put_wrapped(FILE *out, const char *lead, const char *margin, const char *text)
{
	for (; *text; lead = margin) {
		const size_t length = text_wrap(text, SCREEN_COLUMNS - text_width(lead));

		fprintf(out, "%s%.*s\n", lead, (int)length, text);
		text += length + strspn(text + length, " ");
	}
}

PRINTF(3, 4) static void say(FILE *out, const char *lead, const char *format, ...)
{
	AUTO_FREE char *margin = xasprintf("%*s", text_width(lead), ""), *inert = NULL;
	char text[8192];

	FORMAT_INTO(text, format);
	inert = text_escape(text);
	put_wrapped(out, lead, margin, inert);
}

/* As a terminal shows the text, which wraps a long line. */
static int count_lines(const char *text)
{
	AUTO_FREE char *copy = xstrdup(text);
	int count = 0;

	for (char *rest = copy, *line; (line = strsep(&rest, "\n")) && rest;)
		count += 1 + MAX(text_width(line) - 1, 0) / SCREEN_COLUMNS;
	return count;
}

static bool rests_on(const struct table *table, const struct row *row, enum basis basis)
{
	const struct value value = column_read(COL_BASIS, table, row);

	return value.known && strcmp(value.text, basis_name(basis)) == 0;
}

static void put_verdict(FILE *out, const struct table *table)
{
	const struct snapshot *snapshot = table->snapshot;
	const char *subject = snapshot->census.narrow ? "these processes" : "this machine";
	const size_t count = table->all.count, nodes = snapshot->topology.nodes.count;
	const char *is = snapshot->past ? "was" : "is";

	if (snapshot->origin.recorded && !snapshot->past)
		subject = "what was recorded";
	if (table->inputs.advice->verdict == VERDICT_FINDINGS)
		say(out, "FINDINGS: ", "NUMA %s hurting %s. There %s %zu finding%s.",
		    vec_find(row, &table->all, !rests_on(table, row, BASIS_PLACEMENT)) ? is
		    : snapshot->past ? "may have been"
				     : "may be",
		    subject, count == 1 ? "is" : "are", count, count == 1 ? "" : "s");
	else if (table->inputs.advice->verdict == VERDICT_HEALTHY)
		say(out, "HEALTHY: ", "NUMA %s not hurting %s.", is, subject);
	else
		say(out, "UNKNOWN: ", "numatop cannot tell whether NUMA %s hurting %s.", is,
		    subject);
	if (snapshot->past)
		say(out, "", "This is the history %s.",
		    past_span(table->text, snapshot->past->asked_from_ns,
			      snapshot->past->asked_until_ns));
	fprintf(out, "Watched for %.1f s", snapshot->seconds);
	if (nodes)
		fprintf(out, " on %zu node%s", nodes, nodes == 1 ? "" : "s");
	if (origin_is_none(&snapshot->origin))
		fputs(", with no samples: only where threads and pages are.\n", out);
	else
		say(out, "", ", with the source %s.", snapshot->origin.source);
}

/* Writes nothing if the row has no such figure. */
static void put_figure(FILE *out, const struct table *table, const struct row *row,
		       enum column_id id, const char *before, const char *after)
{
	const struct value value = column_read(id, table, row);

	if (value.known && column_is_text(id))
		fprintf(out, "%s%s%s", before, value.text, after);
	else if (value.known)
		fprintf(out, "%s%.*f%s", before, id == COL_LOST ? 2 : 0, value.number, after);
}

static void put_heading(FILE *out, const struct table *table, size_t position)
{
	const struct row *row = table->rows.items[position];
	const struct value service = column_read(COL_FINDING_SERVICE, table, row);
	AUTO_FREE char *number = xasprintf("%zu. ", position + 1), *text = NULL, *shares = NULL;
	struct membuf buffer;
	FILE *line = membuf_open(&buffer);

	put_figure(line, table, row, COL_CAUSE, "", ": ");
	if (column_read(COL_PID, table, row).known) {
		put_figure(line, table, row, COL_COMM, "", "");
		put_figure(line, table, row, COL_PID, " (", ")");
		if (service.known && strcmp(service.text, row->process->name) != 0)
			fprintf(line, " of %s", service.text);
	} else {
		fputs("the machine", line);
	}
	put_figure(line, table, row, COL_LOST, table->snapshot->past ? " lost " : " loses ",
		   " CPUs");
	put_figure(line, table, row, COL_BASIS, ", judged by ", "");
	text = membuf_close(&buffer);
	say(out, number, "%s.", text);

	line = membuf_open(&buffer);
	/* Any other finding has too few samples for a share. */
	if (rests_on(table, row, BASIS_SAMPLES))
		put_figure(line, table, row, COL_REMOTE_PCT,
			   table->snapshot->past ? " It was " : " It is ", "% remote.");
	put_figure(line, table, row, COL_FLOOR_PCT, " Its floor is ", "%.");
	/* A command that only shows more predicts the share as it is. */
	if (column_read(COL_COMMAND, table, row).known &&
	    (!(fabs(column_read(COL_PREDICTED_PCT, table, row).number -
		    column_read(COL_REMOTE_PCT, table, row).number) < 1) ||
	     !rests_on(table, row, BASIS_SAMPLES)))
		put_figure(line, table, row, COL_PREDICTED_PCT, " RUN should leave ", "%.");
	shares = membuf_close(&buffer);
	say(out, INDENT, "%s", shares + !!*shares);
}

/* A command stays on one line, so that it can be copied. A comment is broken like any sentence. */
static void put_paragraphs(FILE *out, const struct table *table, const struct row *row)
{
	for (const enum column_id *id = table->query.view->paragraphs; *id; id++) {
		const struct value value = column_read(*id, table, row);
		const bool is_command = *id == COL_COMMAND || *id == COL_UNDO || *id == COL_LASTING;
		AUTO_FREE char *lead = xasprintf(INDENT "%-5s ", column_get(*id)->title);
		AUTO_FREE char *text = column_format(*id, value);
		AUTO_FREE char *margin =
			xasprintf("%*s%s", text_width(lead), "", is_command ? "# " : "");

		if (value.known && is_command && *text != '#')
			fprintf(out, "%s%s\n", lead, text);
		else if (value.known)
			put_wrapped(out, lead, margin, text);
	}
}

/* What keeps the verdict from being healthy, if `doubtful`; or else what has been proven. */
static size_t put_unadvised(FILE *out, const struct advice *advice, bool doubtful, size_t most)
{
	size_t count = 0;

	vec_each(each, &advice->unadvised) {
		AUTO_FREE char *text = NULL;

		if ((each->reason >= REASON_TOO_FEW_SAMPLES) != doubtful || count++ >= most)
			continue;
		text = wording_of_unadvised(advice, each);
		if (each->process)
			say(out, "- ", "%s (%d): %s", unadvised_name(each), unadvised_pid(each),
			    text);
		else
			say(out, "- ", "%s", text);
	}
	if (count > most)
		say(out, "- ", "And %zu more %s, which --format json lists.", count - most,
		    doubtful ? "that could not be judged" : "services");
	return count;
}

/* Those that bear on the figures; or all, where they may say why so little was seen. */
static void put_notes(FILE *out, const struct table *table)
{
	const bool all = origin_is_none(&table->snapshot->origin) ||
			 vec_find(each, &table->inputs.advice->unadvised,
				  each->reason >= REASON_TOO_FEW_SAMPLES &&
					  each->reason <= REASON_NO_SAMPLES);
	AUTO(notes_free) struct notes notes;

	notes_collect(&notes, table->snapshot);
	for (size_t i = 0; i < (all ? notes.lines.count : notes.pressing); i++)
		if (!vec_find(each, &table->inputs.advice->unadvised,
			      each->text && strcmp(each->text, notes.lines.items[i]) == 0 &&
				      !table->all.count))
			say(out, "Note: ", "%s", notes.lines.items[i]);
}

static bool has_step(const struct advice *advice)
{
	return vec_find(each, &advice->advised, each->workload->finding->move);
}

/* The first `full` findings have their commands, and those up to `listed` only a heading. */
static void put_findings(FILE *out, const struct table *table, size_t full, size_t listed)
{
	const size_t count = table->all.count;

	for (size_t i = 0; i < listed; i++) {
		if (i <= full)
			fputc('\n', out);
		put_heading(out, table, i);
		if (i < full)
			put_paragraphs(out, table, table->rows.items[i]);
	}
	if (full < count)
		say(out, "", "To see the other %s in full, add --rows %zu.",
		    count - full == 1 ? "finding" : arena_printf(table->text, "%zu", count - full),
		    count);
	if (!table->snapshot->origin.recorded && has_step(table->inputs.advice))
		say(out, "",
		    "numatop --apply -p PID makes such a step, and takes it back unless it helps.");
	put_unadvised(out, table->inputs.advice, true, 1);
	if (table->notice)
		say(out, "Note: ", "%s", table->notice);
}

static void put_reasons(FILE *out, const struct table *table, size_t most)
{
	const struct advice *advice = table->inputs.advice;

	fputc('\n', out);
	if (advice->verdict == VERDICT_UNKNOWN) {
		const bool explained = put_unadvised(out, advice, true, most);

		if (table->query.doubt || (!explained && table->notice))
			say(out, "- ", "%s", table->query.doubt ?: table->notice);
	} else if (table->snapshot->past) {
		say(out, "- ", "Each interval of that time was proven healthy.");
	} else if (!put_unadvised(out, advice, false, most)) {
		say(out, "- ",
		    table->snapshot->topology.nodes.count > 1
			    ? "No service is busy enough to lose time to remote memory."
			    : "There is one node, so no memory is remote.");
	}
	if (advice->verdict == VERDICT_HEALTHY && machine_wording_of_notice(advice))
		say(out, "Note: ", "%s", machine_wording_of_notice(advice));
}

static char *render(const struct table *table, size_t full, size_t listed)
{
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	put_verdict(out, table);
	if (table->all.count)
		put_findings(out, table, full, listed);
	else
		put_reasons(out, table, listed);
	put_notes(out, table);
	return membuf_close(&buffer);
}

/* Findings give up their commands before any is left out. The first always has them. */
void print_check(FILE *out, const struct table *table)
{
	const size_t count =
		table->all.count ? table->rows.count : table->inputs.advice->unadvised.count;
	const bool fit = !table->query.most_rows;
	size_t listed = fit ? MIN(count, SCREEN_LINES) : count, full = listed;
	AUTO_FREE char *text = render(table, full, listed);

	while (fit && listed > 1 && count_lines(text) > SCREEN_LINES) {
		if (full > 1)
			full--;
		else
			listed--;
		free(text);
		text = render(table, full, listed);
	}
	fputs(text, out);
}
