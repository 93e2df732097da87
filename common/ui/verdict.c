#include "common/ui/verdict.h"

#include "common/advice/thresholds.h"
#include "common/advice/wording.h"
#include "common/util/text.h"
#include "common/views/views.h"

#define WHY " W says why."
#define SHORTEST_SUBJECT 15
/* An inventory is called old once it is older than this, and than the interval. */
#define OLD_S 2

static bool is_unscanned(const struct snapshot *snapshot, const struct snap_task *process)
{
	return !process->exited && task_cores(snapshot, process) >= BUSY_CORES &&
	       !(process->entry && process->entry->in_scope);
}

/* What --check would have waited for, and the home window reads seldom or never; or NULL. */
static const char *find_lack(const struct table_builder *builder, const struct snapshot *snapshot)
{
	if (snapshot->origin.recorded || snapshot->topology.nodes.count < 2)
		return NULL;
	if (!inventory_has(snapshot->inventory, view_advice.needs.inventory, 0) ||
	    vec_find(process, &snapshot->processes, is_unscanned(snapshot, process)))
		return "The placement of a busy process has not been read yet.";
	if (vec_find(service, &builder->policies.services, !service->constraints))
		return "The memory policies of a service have not been read.";
	return NULL;
}

static const struct row *find_worst(const struct table *table)
{
	const struct row *worst = table->all.items;
	double most = 0;

	/* One that comes first with no measured loss, such as swapping, may cost any amount. */
	if (!column_read(COL_LOST, table, worst).known)
		return worst;
	vec_each(row, &table->all) {
		const struct value lost = column_read(COL_LOST, table, row);

		if (lost.known && lost.number > most) {
			most = lost.number;
			worst = row;
		}
	}
	return worst;
}

static void say_finding(FILE *out, const struct table *table, const struct row *row)
{
	const struct value lost = column_read(COL_LOST, table, row),
			   share = column_read(COL_REMOTE_PCT, table, row);
	const char *basis = column_read(COL_BASIS, table, row).text;
	const bool sampled = strcmp(basis, basis_name(BASIS_SAMPLES)) == 0;
	/* A service gets no command if its policies are unknown, and they may be the cause. */
	const bool sure = !row->process || table->snapshot->past ||
			  column_read(COL_COMMAND, table, row).known;

	if (sampled && share.known)
		fprintf(out, " is %.0f%% remote", share.number);
	fprintf(out, ": %s%s", sure ? "" : "maybe ", column_read(COL_CAUSE, table, row).text);
	if (lost.known)
		fprintf(out, ", %.2f CPUs lost", lost.number);
	else if (!sampled)
		fprintf(out, ", judged by %s", basis);
	if (table->all.count > 1)
		fprintf(out, "; %zu more", table->all.count - 1);
	fputc('.', out);
}

static void say_health(FILE *out, const struct snapshot *snapshot)
{
	if (snapshot->origin.recorded)
		fputs("NUMA was not hurting what was recorded.", out);
	else
		fprintf(out, "NUMA is not hurting %s.",
			snapshot->census.narrow ? "these processes" : "this machine");
}

static void say_doubt(FILE *out, const struct table *table, const char *lack)
{
	const struct advice *advice = table->inputs.advice;
	const struct unadvised *open =
		vec_find(each, &advice->unadvised, each->reason >= REASON_TOO_FEW_SAMPLES);
	AUTO_FREE char *why = NULL;

	if (!open || advice->suspect) {
		fputs(lack ?: table->notice ?: "Nothing was measured.", out);
		return;
	}
	why = wording_of_unadvised(advice, open);
	if (open->process)
		fprintf(out, "%s (%d): ", unadvised_name(open), unadvised_pid(open));
	fputs(why, out);
}

void verdict_line_make(struct verdict_line *line, struct table_builder *builder,
		       const struct snapshot *snapshot, const char *doubt)
{
	AUTO(table_free) struct table table;
	AUTO_FREE char *text = NULL;
	const char *lack = NULL;
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	builder_build(builder, &table, snapshot,
		      &(struct query){ &view_advice, .alone = true, .unasked = true });
	*line = (struct verdict_line){ table.inputs.advice->verdict };
	if (line->verdict == VERDICT_HEALTHY && (lack = doubt ?: find_lack(builder, snapshot)))
		line->verdict = VERDICT_UNKNOWN;
	if (table.all.count) {
		const struct row *worst = find_worst(&table);
		const struct process_group service =
			worst->process ? grouping_of(GROUP_SERVICE, worst->process, table.text)
				       : (struct process_group){ 0, "the machine" };

		line->service = service.key;
		line->subject = text_escape(service.label);
		say_finding(out, &table, worst);
	} else if (line->verdict == VERDICT_HEALTHY) {
		say_health(out, snapshot);
	} else {
		say_doubt(out, &table, lack);
	}
	if (line->verdict != VERDICT_UNKNOWN && !snapshot->origin.recorded &&
	    snapshot->topology.nodes.count > 1 &&
	    snapshot->inventory_age_s > MAX(snapshot->seconds, OLD_S))
		fprintf(out, " Placement is %.0f s old.", snapshot->inventory_age_s);
	text = membuf_close(&buffer);
	line->text = text_escape(text);
}

void verdict_line_free(struct verdict_line *line)
{
	free(line->subject);
	free(line->text);
	*line = (struct verdict_line){ 0 };
}

/* How many bytes of the text to show: its whole sentences that fit, or else what words do. */
static int fit_sentences(const char *text, int room)
{
	const size_t most = text_wrap(text, room);
	size_t length = most;

	while (length && !(text[length - 1] == '.' && (!text[length] || text[length] == ' ')))
		length--;
	return (int)(length ?: most);
}

void verdict_line_draw(const struct verdict_line *line, struct pen pen)
{
	static const struct {
		const char *word;
		enum ink ink;
	} looks[] = { [VERDICT_UNKNOWN] = { "UNKNOWN: ", INK_PLAIN },
		      [VERDICT_HEALTHY] = { "HEALTHY: ", INK_GOOD },
		      [VERDICT_FINDINGS] = { "FINDINGS: ", INK_RAISED } };
	const enum ink ink = looks[line->verdict].ink;

	pen_put(&pen, ink, looks[line->verdict].word);
	if (line->subject) {
		const int room = pen.end - pen.x -
				 fit_sentences(line->text, pen.end - pen.x - SHORTEST_SUBJECT);

		pen_printf(&pen, ink, "%.*s",
			   (int)text_fit(line->subject, MAX(room, SHORTEST_SUBJECT)),
			   line->subject);
	}
	pen_printf(&pen, ink, "%.*s", fit_sentences(line->text, pen.end - pen.x), line->text);
	if (line->verdict != VERDICT_HEALTHY && pen.x + text_width(WHY) <= pen.end)
		pen_put(&pen, ink, WHY);
}
