#include "common/views/culprit.h"

#include "common/table/costs.h"
#include "common/table/diff.h"
#include "common/table/object_names.h"
#include "common/views/views.h"

#include <math.h>

/* A lower prediction is within the error of the method. */
#define LEAST_PREDICTED_PCT 3
/* Of a row's remote cost. A change that saves less is not worth advising. */
#define LEAST_SAVING 0.2
/* Of the figure. The other findings are worth a mention if they save so much more, and a point. */
#define LEAST_FURTHER 0.05

/* A row, and its share of the figure or of its rise. */
struct culprit {
	const struct row *row;
	double share;
};

/* What a row adds to the figure of the whole. */
static double part_of(enum column_id column, const struct table *table, const struct row *row)
{
	const struct value value = row ? column_read(column, table, row) : (struct value){ 0 };

	return value.known ? value.number * table_cost(table, &row->tally) /
				     table_cost(table, &table->total.tally)
			   : 0;
}

static struct culprit find_largest(enum column_id column, const struct table *table)
{
	struct culprit worst = { 0 };
	double all = 0;

	vec_each(row, &table->all) {
		const struct row *now = row->pair ? row->pair->after : row;
		const double part =
			part_of(column, table, now) -
			(row->pair ? part_of(column, table->before, row->pair->before) : 0);

		all += fmax(part, 0);
		if (now && part > worst.share)
			worst = (struct culprit){ now, part };
	}
	worst.share /= all;
	return worst;
}

/* Of its remote cost; 0 if that is unknown, or not worth advising. */
static double saving_of(const struct row *row, bool copied)
{
	const double saving = 1 - cost_share_left(&row->tally.cost, copied);

	return saving >= LEAST_SAVING ? saving : 0;
}

/* A stack has none, nor has memory whose first touch came without a call chain. */
static bool has_line_to_change(const struct row *row)
{
	const struct object_row *object = row->payload;

	return object->placed_by || (object->touched.label && object->allocated.label);
}

/* The caller at which a change saves most; or if none saves anything, the one that costs most. */
static struct culprit find_caller(const struct table *table)
{
	const struct row *best = NULL;
	double most = 0;

	vec_each(row, &table->all) {
		const double saving = cost_has_floors(&row->tally.cost) ? saving_of(row, true) : 1;
		const double worth = row->tally.cost.remote *
				     fmax(has_line_to_change(row) * saving, LEAST_SAVING / 2);

		if (worth > most) {
			most = worth;
			best = row;
		}
	}
	return (struct culprit){ best,
				 best ? best->tally.cost.remote / table->total.tally.cost.remote
				      : 0 };
}

static const char *remedy_for(const struct row *row)
{
	const struct object_row *object = row->payload;

	if (row->tally.cost.reused > row->tally.cost.remote / 2)
		return "The following reuses freed pages, which stay where they were placed. Pages "
		       "of its own, first touched in parallel,";
	if (object->touched_in_parallel || object->touchers > MAX(row->members, 1))
		return "Dividing the first touches of the following among the threads as its uses "
		       "are divided";
	return "Initialising the following in parallel";
}

static void put_gain(FILE *out, struct culprit culprit, double now_pct)
{
	const double placed = saving_of(culprit.row, false), copied = saving_of(culprit.row, true);
	const double placed_pct = now_pct * (1 - culprit.share * placed),
		     copied_pct = now_pct * (1 - culprit.share * copied);

	if (isnan(now_pct) || !has_line_to_change(culprit.row))
		return;
	if (placed > 0)
		fprintf(out, "%s would take it from %.0f%% to %.0f%%", remedy_for(culprit.row),
			now_pct, placed_pct);
	else if (culprit.row->tally.cost.floor <= culprit.row->tally.cost.remote / 2)
		fputs("The samples are too few to tell whether another first touch would help",
		      out);
	else
		fputs("Several nodes use the same pages, so no other first touch would help", out);
	if (copied - placed >= LEAST_SAVING && placed > 0)
		fprintf(out, ", and a copy for each node of what is only read, to %.0f%%",
			copied_pct);
	else if (copied - placed >= LEAST_SAVING)
		fprintf(out, ", but a copy for each node would take it from %.0f%% to %.0f%%",
			now_pct, copied_pct);
	fputs(". ", out);
}

/* The share of the figure that mending every finding saves. */
static double saving_of_all(const struct table *table, bool copied)
{
	double saved = 0;

	vec_each(row, &table->all)
		saved += has_line_to_change(row) * saving_of(row, copied) * row->tally.cost.remote;
	return saved / table->total.tally.cost.remote;
}

static void put_further(FILE *out, const struct table *table, struct culprit culprit,
			double now_pct)
{
	const double placed = saving_of_all(table, false), copied = saving_of_all(table, true);
	const double share = has_line_to_change(culprit.row) * culprit.share;
	const double least = fmax(LEAST_FURTHER, 1 / now_pct);

	if (isnan(now_pct))
		return;
	if (placed - share * saving_of(culprit.row, false) >= least)
		fprintf(out, " Mending the first touches of all findings would take it to %.0f%%.",
			now_pct * fmax(1 - placed, 0));
	if (copied - fmax(placed, share * saving_of(culprit.row, true)) >= least)
		fprintf(out,
			" Mending all findings, with copies of what is only read, would take it to "
			"%.0f%%.",
			now_pct * fmax(1 - copied, 0));
}

static void put_object(FILE *out, const struct table *table, const struct row *row)
{
	const struct object_row *object = row->payload;

	if (object->variable && object->allocated.label)
		fprintf(out, "%s, allocated at ", object->variable);
	fputs(row->object_label, out);
	if (object->touched.label && !site_is_of_system(&object->touched))
		fprintf(out, ", first touched at %s", site_brief(table, &object->touched));
}

static void put_data(FILE *out, const struct table *table, const struct row *row)
{
	const struct object_row *object = row->payload;

	if (object->objects > 1 && object->placed_by) {
		fprintf(out, "%.0f objects that are first touched %s %s", object->objects,
			object->by_function ? "in" : "at", object->placed_by);
		if (object->called_at)
			fprintf(out, ", called at %s", object->called_at);
		fputs(". The costliest is ", out);
	}
	fputs("the object ", out);
	put_object(out, table, row);
}

static void put_culprit(FILE *out, const struct table *table, struct culprit culprit)
{
	const struct row *row = culprit.row;

	if (culprit.share > 0.5)
		fputs("Most of it: ", out);
	else
		fprintf(out, "%.0f%% of it: ", 100 * culprit.share);
	if (row->members > 1)
		fprintf(out, "%s (%u processes), ", row->process->name, row->members);
	else
		fprintf(out, "%s (%d), ", row->process->name, row->process->id);
	if (table->query.view != &view_functions)
		put_data(out, table, row);
	else if (row->site.file)
		fprintf(out, "%s at %s", row->site.label, site_brief(table, &row->site));
	else
		fputs(row->site.label, out);
	fputc('.', out);
}

/* As the gate and the headline have it. The views of objects leave out numatop's own library. */
static double figure_of_run(enum column_id column, struct table_builder *builder,
			    const struct snapshot *snapshot, struct query query)
{
	AUTO(table_free) struct table table;
	struct value value;

	query.view = &view_processes;
	builder_build_complete(builder, &table, snapshot, &query);
	value = column_read(column, &table, &table.total);
	return value.known ? value.number : NAN;
}

char *culprit_describe(enum column_id column, struct table_builder *builder,
		       const struct snapshot *snapshot, struct query query)
{
	const bool by_caller = snapshot->objects.watching && (!builder->baseline || query.alone) &&
			       (column == COL_WHATIF_PCT || column == COL_REMOTE_PCT);
	AUTO(table_free) struct table table;
	struct culprit culprit;
	struct membuf buffer;
	double now_pct;

	query.view = snapshot->objects.watching ? &view_objects : &view_functions;
	query.what_if = column == COL_WHATIF_PCT ? query.what_if : 0;
	query.focus.grouping = GROUP_NONE;
	/* One change mends all the ranks of a program. */
	if (by_caller) {
		query.view = &view_callers;
		query.focus.grouping = GROUP_COMM;
		query.alone = true;
	}
	builder_build_complete(builder, &table, snapshot, &query);
	culprit = by_caller ? find_caller(&table) : find_largest(column, &table);
	if (!culprit.row)
		return NULL;
	membuf_open(&buffer);
	now_pct = by_caller ? figure_of_run(column, builder, snapshot, query) : NAN;
	if (by_caller)
		put_gain(buffer.stream, culprit, now_pct);
	put_culprit(buffer.stream, &table, culprit);
	if (by_caller)
		put_further(buffer.stream, &table, culprit, now_pct);
	return membuf_close(&buffer);
}

char *culprit_headline(const struct table *scope)
{
	const struct value predicted = column_read(COL_WHATIF_PCT, scope, &scope->total);

	return predicted.known ? xasprintf("On %d nodes, %.0f%% would be remote",
					   scope->query.what_if, predicted.number)
			       : NULL;
}

bool culprit_is_wanted(const struct table *scope)
{
	const struct value predicted = column_read(COL_WHATIF_PCT, scope, &scope->total);

	return predicted.known && predicted.number >= LEAST_PREDICTED_PCT;
}
