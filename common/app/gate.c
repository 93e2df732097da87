#include "common/app/gate.h"

#include "common/view/diff.h"
#include "common/view/margins.h"
#include "common/view/object_names.h"

#include <errno.h>
#include <math.h>

/* With the limit inside a wider margin than this, nothing can be said. Points, or percent. */
#define WIDEST_MARGIN 5

int gate_parse(struct limits *limits, const char *text, struct error *error)
{
	const char *equals = strchrnul(text, '=');
	AUTO_FREE char *keys = NULL;
	struct membuf buffer;
	char *end;
	const double most = strtod(equals + !!*equals, &end);

	if (!*equals || end == equals + 1 || *end || !(most >= 0) || isinf(most))
		return error_set(error, EINVAL,
				 "Invalid --fail-above '%s'. Give KEY=VALUE, as in remote_pct=10.",
				 text);
	membuf_open(&buffer);
	for (const enum column_id *id = margins_columns(); *id; id++) {
		const char *key = column_get(*id)->key;

		fprintf(buffer.stream, "%s%s", id == margins_columns() ? "" : ", ", key);
		if (strlen(key) == (size_t)(equals - text) &&
		    strncmp(key, text, strlen(key)) == 0) {
			vec_add(&limits->list, (struct limit){ *id, most });
			free(membuf_close(&buffer));
			return 0;
		}
	}
	keys = membuf_close(&buffer);
	return error_set(error, EINVAL, "Invalid --fail-above '%s'. The keys are %s.", text, keys);
}

bool gate_has(const struct limits *limits, enum column_id column)
{
	vec_each(limit, &limits->list)
		if (limit->column == column)
			return true;
	return false;
}

/* What a row adds to the figure of the whole. */
static double part_of(enum column_id column, const struct table *table, const struct row *row)
{
	const struct value value = row ? column_read(column, table, row) : (struct value){ 0 };

	return value.known ? value.number * table_cost(table, &row->tally) /
				     table_cost(table, &table->total.tally)
			   : 0;
}

static const struct row *find_worst(enum column_id column, const struct table *table)
{
	const struct row *worst = NULL;
	double most = 0;

	vec_each(row, &table->all) {
		const struct row *now = row->pair ? row->pair->after : row;
		const double part =
			part_of(column, table, now) -
			(row->pair ? part_of(column, table->before, row->pair->before) : 0);

		if (now && part > most) {
			most = part;
			worst = now;
		}
	}
	return worst;
}

static char *name_culprit(enum column_id column, struct supply *supply,
			  const struct snapshot *snapshot, struct query query)
{
	const struct object_row *object;
	const struct row *row;
	struct membuf buffer;
	struct table table;

	query.view = snapshot->objects.watching ? &view_objects : &view_functions;
	supply_build_complete(supply, &table, snapshot, &query);
	row = find_worst(column, &table);
	object = row && query.view == &view_objects ? row->payload : NULL;
	membuf_open(&buffer);
	if (row)
		fprintf(buffer.stream, " Most of it: %s (%d), %s%s", row->process->name,
			row->process->id, object ? "the object " : "",
			object ? row->object_label : row->site.label);
	if (object && object->touched.label)
		fprintf(buffer.stream, ", first touched at %s",
			site_brief(&table, &object->touched));
	if (row && !object && row->site.file)
		fprintf(buffer.stream, " at %s", site_brief(&table, &row->site));
	fputs(row ? "." : "", buffer.stream);
	table_free(&table);
	return membuf_close(&buffer);
}

static struct estimate measure_scope(enum column_id column, const struct table *table)
{
	struct estimate now = margins_estimate(column, table, &table->total);

	if (table->before) {
		const struct estimate before =
			margins_estimate(column, table->before, &table->before->total);

		now = (struct estimate){ now.value - before.value, now.margin + before.margin };
	}
	return now;
}

static int judge(const struct limit *limit, const struct table *table, struct supply *supply)
{
	const struct column *column = column_get(limit->column);
	const struct estimate found = measure_scope(limit->column, table);
	const double later = margins_estimate(limit->column, table, &table->total).value;
	const double widest = WIDEST_MARGIN * (column->unit == UNIT_DURATION ? later / 100 : 1);
	AUTO_FREE char *culprit = NULL;
	struct error error;

	if (!column_exists(limit->column, table->snapshot->origin.abilities)) {
		error_set(&error, 0, "The source %s does not measure %s.",
			  table->snapshot->origin.source, column->key);
	} else if (found.value - found.margin > limit->most) {
		culprit = name_culprit(limit->column, supply, table->snapshot, table->query);
		error_set(&error, 0, "%s %s %.1f (+/- %.1f), which is above %g.%s", column->key,
			  table->before ? "rose by" : "is", found.value, found.margin, limit->most,
			  culprit);
	} else if (found.value + found.margin <= limit->most || found.margin <= widest) {
		if (limit->column == COL_REMOTE_PCT && table->snapshot->topology.nodes.count == 1)
			error_print("With one node, remote_pct is always 0. "
				    "Use --what-if 2 and whatif_remote_pct.");
		return 0;
	} else {
		error_set(
			&error, 0,
			"There are too few samples%s to judge %s. Run for longer, or with -s high.",
			limit->column == COL_WHATIF_PCT ? " with a known first touch" : "",
			column->key);
	}
	error_print(error.text);
	return culprit ? EXIT_GATE : 1;
}

int gate_judge(const struct limits *limits, struct supply *supply, const struct snapshot *snapshot,
	       struct query query)
{
	struct table table;
	int status = 0;

	if (snapshot->damaged || (supply->baseline && supply->baseline->snapshot->damaged)) {
		error_print("--fail-above cannot judge a recording that is damaged or cut short.");
		return 1;
	}
	query = (struct query){ .view = &view_processes, .what_if = query.what_if };
	supply_build_complete(supply, &table, snapshot, &query);
	vec_each(limit, &limits->list) {
		const int result = judge(limit, &table, supply);

		status = MAX(status, result);
	}
	table_free(&table);
	return status;
}
