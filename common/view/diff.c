#include "common/view/diff.h"

#include "common/view/margins.h"

#include <math.h>

/* Every reader has the same parameters, and few need all three. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

/*
 * Like runs differ by more than chance in the samples explains, as their threads get unequal time.
 * These are points, or for a latency, percent: what is allowed for that, and the widest margins
 * with which figures can be called the same.
 */
#define RUN_TO_RUN 3
#define NARROW_MARGINS 10
/* Start-up and scheduling can shift about so much of a run, which matters in a short one. */
#define UNSTEADY_SECONDS 0.2
/* Each pair of them is compared. */
#define MOST_SHIFTED 256

static const struct object_row *object_of(const struct row *row)
{
	return row->payload;
}

static bool are_in_one_function(const struct row *a, const struct row *b)
{
	const struct site *x = &object_of(a)->allocated, *y = &object_of(b)->allocated;

	return x->file && y->file && x->function && y->function &&
	       strcmp(x->function, y->function) == 0 &&
	       strcmp(basename(x->file), basename(y->file)) == 0 &&
	       (a->group ? strcmp(a->group, b->group)
			 : strcmp(a->process->name, b->process->name)) == 0;
}

static bool are_of_one_size(const struct row *a, const struct row *b)
{
	return fabs(object_of(a)->size - object_of(b)->size) <=
	       fmax(object_of(a)->size, object_of(b)->size) / 4;
}

/*
 * An edit above a function's allocations moves their lines. So an object's counterpart in the other
 * run is at the distance by which most of that function's objects of like size have moved.
 */
static const struct row *find_moved(const struct table *before, const struct table *after,
				    const struct row *old)
{
	const struct row *best = NULL;
	double most = 0;

	vec_each(candidate, &after->rows) {
		const int shift =
			object_of(*candidate)->allocated.line - object_of(old)->allocated.line;
		double votes = 1.0 / (2 + abs(shift));

		if (!are_in_one_function(old, *candidate) ||
		    (shift && !are_of_one_size(old, *candidate)))
			continue;
		vec_each(a, &before->rows) {
			if (!are_in_one_function(old, *a))
				continue;
			vec_each(b, &after->rows)
				votes += object_of(*b)->allocated.line -
							 object_of(*a)->allocated.line ==
						 shift &&
					 are_in_one_function(*a, *b) && are_of_one_size(*a, *b);
		}
		if (votes > most) {
			most = votes;
			best = *candidate;
		}
	}
	return best;
}

static void add_to_side(struct table *table, const struct row **side, const struct row *row)
{
	struct row *sum = (struct row *)*side;

	if (!sum) {
		*side = arena_copy(table->text, row, sizeof(*row));
		return;
	}
	tally_merge(&sum->tally, &row->tally);
	sum->run_ns += row->run_ns;
	sum->members += row->members;
}

static struct row_pair *pair_for(struct table *table, struct intmap *pairs, uint64_t identity)
{
	struct row_pair *pair = intmap_get(pairs, identity);

	if (!pair) {
		pair = arena_zeroed(table->text, sizeof(*pair));
		intmap_put(pairs, identity, pair);
	}
	return pair;
}

/* After an edit, an object's line may be that of another function's object. */
static uint64_t identity_of(const struct table *table, const struct row *row)
{
	const char *function =
		table->query.view == &view_objects ? object_of(row)->allocated.function : NULL;

	return hash_text(row_identity(table, row), function ? function : "");
}

/* Two objects are a pair only if each is the other's counterpart. */
static uint64_t later_identity(const struct table *before, const struct table *after,
			       const struct row *old)
{
	const uint64_t own = identity_of(before, old);
	const struct row *moved = find_moved(before, after, old);
	const struct row *back = moved ? find_moved(after, before, moved) : NULL;

	if (back && identity_of(before, back) == own)
		return identity_of(after, moved);
	return back ? hash_mix(own, 1) : own;
}

static void pair_up(struct table *table, struct table *before, struct intmap *pairs)
{
	/* The heaviest rows, whatever the user searches for or sorts by. */
	const struct query heaviest = { table->query.view, table->query.focus,
					.what_if = table->query.what_if,
					.most_rows = MOST_SHIFTED };

	table_arrange(table, &heaviest);
	table_arrange(before, &heaviest);
	vec_each(row, &table->all)
		add_to_side(table, &pair_for(table, pairs, identity_of(table, row))->after, row);
	vec_each(row, &before->all) {
		const uint64_t identity = table->query.view == &view_objects
						  ? later_identity(before, table, row)
						  : identity_of(before, row);

		add_to_side(table, &pair_for(table, pairs, identity)->before, row);
	}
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

	if (view != &view_nodes && view != &view_groups)
		*next++ = (struct slot){ table_is_grouped(table) ? COL_GROUP : COL_COMM };
	for (const enum column_id *id = view->identity; id && *id; id++)
		*next++ = (struct slot){ *id };
	if (view == &view_functions)
		*next = (struct slot){ COL_MODULE, RANK_EXTRA };
	return slots;
}

void diff_apply(struct table *table, struct table *before)
{
	const struct query query = table->query;
	struct intmap pairs = { 0 };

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
	intmap_clear(&pairs, NULL);
	table->slots = table->query.slots ? table->query.slots : make_slots(table);
	table->subtitle =
		arena_printf(table->text, "%s before and after%s%s",
			     column_get(margins_main_column(table))->title,
			     table->subtitle ? ". " : "", table->subtitle ? table->subtitle : "");
	table_arrange(table, &table->query);
}

char *diff_objection(const struct snapshot *before, const struct snapshot *after)
{
	const struct origin *a = &before->origin, *b = &after->origin;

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

static struct estimate estimate_of(const struct table *table, const struct table *side,
				   const struct row *row)
{
	return row ? margins_estimate(margins_main_column(table), side, row)
		   : (struct estimate){ NAN, NAN };
}

static double weight_of(const struct table *side, const struct row *row)
{
	return row ? 100 * tally_accesses(&row->tally) / tally_accesses(&side->total.tally) : 0;
}

struct value diff_figure(const struct table *table, const struct row *row, int variant)
{
	const struct estimate before = estimate_of(table, table->before, row->pair->before),
			      after = estimate_of(table, table, row->pair->after);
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

static struct value judge_change(const struct table *table, const struct row_pair *pair)
{
	const struct estimate before = estimate_of(table, table->before, pair->before),
			      after = estimate_of(table, table, pair->after);
	const double unit = column_get(margins_main_column(table))->unit == UNIT_DURATION
				    ? before.value / 100
				    : 1;
	const double rise = (after.value - before.value) / unit,
		     margins = (before.margin + after.margin) / unit;
	const double seconds = fmin(table->snapshot->seconds, table->before->snapshot->seconds);
	const double least = margins + RUN_TO_RUN + 100 * UNSTEADY_SECONDS / seconds;
	struct value value = value_of_text("unsure");

	if (fabs(rise) > least)
		value = value_of_text(rise < 0 ? "better" : "worse");
	else if (fabs(rise) <= margins + RUN_TO_RUN && margins <= NARROW_MARGINS)
		value = value_of_text("same");
	value.alarm = rise > least ? ALARM_HIGH : ALARM_NONE;
	value.thin = strcmp(value.text, "unsure") == 0;
	return value;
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
