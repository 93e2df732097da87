#include "common/table/diff.h"

#include "common/table/bounds.h"
#include "common/table/past.h"
#include "common/table/readers.h"

#include <math.h>

/* These are points, or for a latency, percent. Like runs differ by so much, as their threads get
 * unequal time. */
#define RUN_TO_RUN 3
/* Figures that surely differ by no more are the same, unless a gate asks for less. */
#define TOLERANCE 15
/* Start-up and scheduling can shift about so much of a run, which matters in a short one. */
#define UNSTEADY_SECONDS 0.2
/* A view's `identify` may compare each pair of them. */
#define MOST_SHOWN 256

/* `side` is the table, or the one before it. Rows of one side with one identity are summed. */
static void add_side(struct table *table, const struct table *side, const uint64_t *identities,
		     struct intmap *pairs)
{
	vec_each(row, &side->all) {
		const uint64_t identity =
			table->query.view->identify ? *identities++ : row_identity(side, row);
		struct row_pair *pair = intmap_obtain(pairs, identity, sizeof(*pair), table->text);
		const struct row **place = side == table ? &pair->after : &pair->before;
		struct row *sum = (struct row *)*place;

		if (!sum) {
			*place = arena_copy(table->text, row, sizeof(*row));
			continue;
		}
		tally_merge(&sum->tally, &row->tally);
		sum->run_ns += row->run_ns;
		sum->members += row->members;
	}
}

static void pair_up(struct table *table, struct table *before, struct intmap *pairs)
{
	const struct view *view = table->query.view;
	/* The heaviest rows, whatever the user searches for or sorts by. */
	const struct query heaviest = { view, table->query.focus, .what_if = table->query.what_if,
					.layout = table->query.layout, .most_rows = MOST_SHOWN };
	AUTO_FREE uint64_t *earlier = xcalloc(before->all.count, sizeof(*earlier));
	AUTO_FREE uint64_t *later = xcalloc(table->all.count, sizeof(*later));

	table_arrange(table, &heaviest);
	table_arrange(before, &heaviest);
	if (view->identify)
		view->identify(before, table, earlier, later);
	add_side(table, table, later, pairs);
	add_side(table, before, earlier, pairs);
}

bool diff_is_ordinary(enum column_id column)
{
	return column < COL_BEFORE || column > COL_CHANGE;
}

static const struct slot *make_slots(struct table *table)
{
	static const struct slot figures[] = { { COL_WEIGHT, RANK_MAIN },
					       { COL_BEFORE },
					       { COL_BEFORE_MARGIN, RANK_MAIN },
					       { COL_AFTER },
					       { COL_AFTER_MARGIN, RANK_MAIN },
					       { COL_RISE, RANK_MAIN },
					       { COL_CHANGE } };
	const struct view *view = table->query.view;
	struct slot *slots = arena_zeroed(table->text, COL_COUNT * sizeof(*slots));
	struct slot *next =
		(struct slot *)memcpy(slots, figures, sizeof(figures)) + ARRAY_SIZE(figures);

	if (view_has_column(view, COL_COMM))
		*next++ = (struct slot){ table_is_grouped(table) ? COL_GROUP : COL_COMM };
	for (const enum column_id *id = view->identity; id && *id; id++)
		*next++ = (struct slot){ *id };
	*next = (struct slot){ view->diff_detail, RANK_EXTRA };
	return slots;
}

void diff_apply(struct table *table, struct table *before)
{
	const struct query query = table->query;
	AUTO_FREE struct intmap pairs = { 0 };

	pair_up(table, before, &pairs);
	table->before = before;
	table->query = query;
	table->all.count = 0;
	intmap_clear(&table->index, NULL);
	for (size_t i = 0; i < pairs.capacity; i++) {
		const struct row_pair *pair = pairs.slots[i].value;

		if (!pair)
			continue;
		vec_add(&table->all, pair->after
					     ? *pair->after
					     : (struct row){ pairs.slots[i].key, .node = NO_NODE,
							     .mem_node = NO_NODE });
		vec_last(&table->all)->pair = pair;
	}
	table->slots = table->query.slots ?: make_slots(table);
	table->subtitle = arena_printf(table->text, "%s before and after%s%s",
				       column_get(bounds_main_column(table))->title,
				       table->subtitle ? ". " : "", table->subtitle ?: "");
	if (table->snapshot->past && before->snapshot->past)
		table->subtitle =
			arena_printf(table->text, "%s: %s, and %s", table->subtitle,
				     past_span(table->text, before->snapshot->past->from_ns,
					       before->snapshot->wall_ns),
				     past_span(table->text, table->snapshot->past->from_ns,
					       table->snapshot->wall_ns));
	if (bounds_why_not_whole(table))
		table_add_notice(table,
				 arena_printf(table->text, "No change is judged: one side is %s.",
					      bounds_why_not_whole(table)));
	table_arrange(table, &table->query);
}

char *diff_objection(const struct snapshot *before, const struct snapshot *after)
{
	const struct origin *a = &before->origin, *b = &after->origin;

	if (origin_is_none(a) || origin_is_none(b))
		return xstrdup("a run with --source none has no samples");
	if (strcmp(a->measures, b->measures) != 0)
		return xasprintf(
			"a share is one of %s (%s) in the first, and of %s (%s) in the second",
			a->measures, a->source, b->measures, b->source);
	if (strcmp(a->bias, b->bias) != 0)
		return xasprintf("only one of them has this bias: %.*s",
				 (int)strcspn(*a->bias ? a->bias : b->bias, "."),
				 *a->bias ? a->bias : b->bias);
	if ((before->topology.nodes.count == 1) != (after->topology.nodes.count == 1))
		return xstrdup("only one of them is of a machine with one node");
	return NULL;
}

/* Of thousands of rows with a few samples each, some would seem to have changed by chance. */
static struct estimate estimate_of(enum column_id column, const struct table *side,
				   const struct row *row)
{
	return row && !column_read(column, side, row).thin ? bounds_to_judge(column, side, row)
							   : estimate_exact(NAN);
}

static double weight_of(const struct table *side, const struct row *row)
{
	return row ? 100 * tally_accesses(&row->tally) / tally_accesses(&side->total.tally) : 0;
}

struct value diff_figure(const struct table *table, const struct row *row, int variant)
{
	const enum column_id column = bounds_main_column(table);
	const struct estimate before = estimate_of(column, table->before, row->pair->before),
			      after = estimate_of(column, table, row->pair->after);
	const double figures[] = {
		[DIFF_BEFORE] = before.value,
		[DIFF_BEFORE_MARGIN] = before.margin,
		[DIFF_AFTER] = after.value,
		[DIFF_AFTER_MARGIN] = after.margin,
		[DIFF_RISE] = after.value - before.value,
		[DIFF_WEIGHT] = fmax(weight_of(table->before, row->pair->before),
				     weight_of(table, row->pair->after)),
	};

	return value_of(figures[variant]);
}

static double unit_of(enum column_id column, const struct table *table, const struct row_pair *pair)
{
	return column_get(column)->unit == UNIT_DURATION
		       ? estimate_of(column, table->before, pair->before).value / 100
		       : 1;
}

static struct estimate rise_of(enum column_id column, const struct table *table,
			       const struct row_pair *pair)
{
	const double seconds = fmin(table->snapshot->seconds, table->before->snapshot->seconds);
	const double doubt = hypot(RUN_TO_RUN, 100 * UNSTEADY_SECONDS / seconds);
	const double most = column_get(column)->unit == UNIT_DURATION ? INFINITY : 100;
	struct estimate rise =
		estimate_widen(estimate_minus(estimate_of(column, table, pair->after),
					      estimate_of(column, table->before, pair->before)),
			       doubt * unit_of(column, table, pair));

	rise.low = rise.low < -most ? -most : rise.low;
	rise.high = rise.high > most ? most : rise.high;
	return rise;
}

struct estimate diff_total_rise(enum column_id column, const struct table *table)
{
	return rise_of(column, table, &(struct row_pair){ &table->before->total, &table->total });
}

static struct value judge_change(const struct table *table, const struct row_pair *pair)
{
	const enum column_id column = bounds_main_column(table);
	const struct estimate rise = rise_of(column, table, pair), fall = estimate_scale(rise, -1);
	double tolerance = TOLERANCE * unit_of(column, table, pair);

	vec_each(limit, &table->query.limits.list)
		if (limit->column == column)
			tolerance = fmin(tolerance, limit->most);
	if (estimate_above(rise, 0) == PROOF_YES)
		return (struct value){ .known = true, .text = "worse", .alarm = ALARM_HIGH };
	if (estimate_above(fall, 0) == PROOF_YES)
		return value_of_text("better");
	if (estimate_above(rise, tolerance) == PROOF_NO &&
	    estimate_above(fall, tolerance) == PROOF_NO)
		return value_of_text("same");
	return (struct value){ .known = true, .text = "unsure", .thin = true };
}

struct value diff_change(const struct table *table, const struct row *row, int variant)
{
	return judge_change(table, row->pair);
}

const char *diff_total_change(const struct table *table)
{
	return judge_change(table, &(struct row_pair){ &table->before->total, &table->total }).text;
}

struct value diff_read_side(enum column_id id, const struct table *table, const struct row *row)
{
	const struct column *column = column_get(id);

	if (row->pair->after)
		return column->read(table, row->pair->after, column->variant);
	if (column_is_left_aligned(id) || view_is_identified_by(table->query.view, id))
		return column->read(table->before, row->pair->before, column->variant);
	return (struct value){ 0 };
}
