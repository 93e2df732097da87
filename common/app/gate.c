#include "common/app/gate.h"

#include "common/table/bounds.h"
#include "common/table/diff.h"
#include "common/table/what_if.h"
#include "common/views/culprit.h"
#include "common/views/views.h"

#include <errno.h>
#include <math.h>

/* Of a run. A doubt about so much of it is given as the reason why it cannot be judged. */
#define NOTABLE_SHARE 0.02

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
	for (const enum column_id *id = bounds_columns(); *id; id++) {
		const char *key = column_get(*id)->key;

		fprintf(buffer.stream, "%s%s", id == bounds_columns() ? "" : ", ", key);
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

/* Whether chance is the lesser part of the width of a stall's bounds. */
static bool is_doubtful(enum column_id column, const struct table *table)
{
	const struct estimate found = bounds_of(column, table, &table->total);
	const double ticks = table->total.tally.counter_samples[MEASURE_MEMORY];

	return (column == COL_STALL_PCT || column == COL_REMOTE_STALL_PCT) &&
	       !estimate_is_rough(ticks) &&
	       found.high - found.low > 4 * 100 * estimate_share(0.5, ticks).margin;
}

static void say_why_not(struct error *error, const struct limit *limit, const struct table *table,
			struct estimate found)
{
	const char *key = column_get(limit->column)->key;
	const struct table *earlier = table->before ? table->before : table;
	const double missed =
		fmax(bounds_missed_share(table->snapshot), bounds_missed_share(earlier->snapshot));
	const char *gap = limit->column == COL_WHATIF_PCT
				  ? what_if_why_unsure(table) ?: what_if_why_unsure(earlier)
				  : NULL;
	AUTO_FREE char *reason = NULL;

	if (isnan(found.value)) {
		if (gap)
			error_set(error, 0, "Cannot judge %s. %s", key, gap);
		else
			error_set(error, 0,
				  "There are too few samples to judge %s. Run for longer, or with "
				  "-s high.",
				  key);
		return;
	}
	if (missed >= NOTABLE_SHARE && (!gap || 100 * missed > (found.high - found.low) / 2))
		reason = xasprintf("%.0f%% of the run has no samples; the table's notes say why.",
				   100 * missed);
	else if (fmax(table->snapshot->disputed, earlier->snapshot->disputed) >= NOTABLE_SHARE)
		reason = xstrdup("The fill counters contradict the timer's estimate of stalls.");
	else if (gap)
		reason = xstrdup(gap);
	else if (is_doubtful(limit->column, table) || is_doubtful(limit->column, earlier))
		reason = xstrdup("More samples would not tell: the rest is time in the kernel, or "
				 "the estimate's own doubt. Move the limit.");
	else
		reason = xasprintf("There are too few samples%s. Run for longer or with -s high, "
				   "or move the limit.",
				   table->before ? ", and like runs differ by a few points"
				   : table->total.tally.unseen > 0 ? ", and some could not be read"
								   : "");
	error_set(error, 0, "Cannot judge: %s %s between %.1f and %.1f, and the limit is %g. %s",
		  key, table->before ? "rose by" : "is", found.low, found.high, limit->most,
		  reason);
}

/* Why the figure would be 0 whatever the program did, and what to use instead; or NULL. */
static const char *why_always_zero(enum column_id column, const struct snapshot *snapshot)
{
	const bool of_nodes = column == COL_REMOTE_PCT || column == COL_REMOTE_STALL_PCT ||
			      column == COL_CROSS_SOCKET_PCT || column == COL_FILLS_REMOTE_PCT;

	if (of_nodes && !topology_can_be_remote(&snapshot->topology, false))
		return "on one node. Use --what-if 2 and whatif_remote_pct";
	if (column == COL_CROSS_SOCKET_PCT && !topology_can_be_remote(&snapshot->topology, true))
		return "on one socket. Use remote_pct";
	return NULL;
}

/* Says why if a run cannot have the figure. */
static bool lacks(enum column_id column, const struct snapshot *snapshot)
{
	const char *key = column_get(column)->key, *why = why_always_zero(column, snapshot);
	struct error error;

	if (why)
		error_set(&error, 0, "Cannot judge: %s is always 0 %s.", key, why);
	else if (!column_exists(column, snapshot->origin.abilities))
		error_set(&error, 0, "The source %s does not measure %s.", snapshot->origin.source,
			  key);
	else
		return false;
	error_print(error.text);
	return true;
}

static int judge(const struct limit *limit, const struct table *table,
		 struct table_builder *builder)
{
	const struct estimate found =
		table->before ? diff_total_rise(limit->column, table)
			      : bounds_to_judge(limit->column, table, &table->total);
	const enum proof above = estimate_above(found, limit->most);
	AUTO_FREE char *culprit = NULL, *line = NULL;
	struct error error;

	if (lacks(limit->column, table->snapshot) ||
	    (table->before && lacks(limit->column, table->before->snapshot)))
		return 1;
	if (above == PROOF_NO)
		return 0;
	if (above != PROOF_YES) {
		say_why_not(&error, limit, table, found);
		error_print(error.text);
		return 1;
	}
	culprit = culprit_describe(limit->column, builder, table->snapshot, table->query);
	line = xasprintf("%s %s %.1f (%.1f to %.1f), which is above %g.%s%s",
			 column_get(limit->column)->key, table->before ? "rose by" : "is",
			 found.value, found.low, found.high, limit->most, culprit ? " " : "",
			 culprit ?: "");
	error_print(line);
	return EXIT_GATE;
}

int gate_judge(const struct limits *limits, struct table_builder *builder,
	       const struct snapshot *snapshot, struct query query)
{
	struct table table;
	struct error error;
	int status = 0;

	query = (struct query){ .view = &view_processes,
				.what_if = query.what_if,
				.layout = query.layout };
	builder_build_complete(builder, &table, snapshot, &query);
	if (bounds_why_not_whole(&table)) {
		error_set(&error, 0, "--fail-above cannot judge %s.", bounds_why_not_whole(&table));
		error_print(error.text);
		table_free(&table);
		return 1;
	}
	vec_each(limit, &limits->list) {
		const int result = judge(limit, &table, builder);

		status = MAX(status, result);
	}
	table_free(&table);
	return status;
}
