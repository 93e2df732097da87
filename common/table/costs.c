#include "common/table/costs.h"

#include "common/stats/cost.h"
#include "common/table/floors.h"
#include "common/table/layout.h"
#include "common/table/object_names.h"
#include "common/table/readers.h"
#include "common/table/weighing.h"

#include <math.h>

/* Of all stalls or accesses. So little can be a few samples in the loader or in OpenMP's runtime.
 */
#define STRAY_COST 0.01

static int real_node(const void *context, const struct cell *cell)
{
	return cell->key.place == CELL_NO_NODE ? NO_NODE : cell->key.place;
}

static int supposed_node(const void *layout, const struct cell *cell)
{
	return layout_node(layout, cell->key.thread);
}

static struct use_cost cost_of(double weight, enum locality side, struct use_floor floor)
{
	const double remote = side == REMOTE ? weight : 0;

	if (side == NEITHER)
		return (struct use_cost){ 0 };
	if (isnan(floor.placed))
		return (struct use_cost){ weight, remote, .untested = remote,
					  .copyable = floor.copied == 0 ? remote : 0 };
	return (struct use_cost){ weight, remote, weight * floor.placed, weight * floor.copied };
}

struct use_cost *costs_find(const struct table *table)
{
	const struct snapshot *snapshot = table->snapshot;
	const struct cell *cells = snapshot->cells[BY_OBJECT].items;
	const size_t count = snapshot->cells[BY_OBJECT].count;
	const bool supposes = table->query.what_if;
	struct use_cost *costs = xcalloc(count, sizeof(*costs));
	AUTO_FREE enum locality *sides = xcalloc(count, sizeof(*sides));
	AUTO_FREE struct use_floor *floors = NULL;
	AUTO_FREE struct use_weight *weights = supposes ? weighing_find(snapshot) : NULL;
	AUTO(layout_free) struct thread_layout layout = { 0 };
	const struct floor_input input = { snapshot, sides, supposes ? supposed_node : real_node,
					   &layout, tally_goes_by_stalls(&table->total.tally) };

	if (!supposes && !(snapshot->objects.watching && table->total.tally.weight[REMOTE] > 0))
		return costs;
	if (supposes)
		layout_make(&layout, snapshot, &table->query);
	for (size_t i = 0; i < count; i++) {
		sides[i] = cell_locality(snapshot, &cells[i]);
		if (supposes && sides[i] != NEITHER)
			sides[i] = layout_suppose(&layout, &cells[i]).side;
	}
	floors = floors_find(&input);
	for (size_t i = 0; i < count; i++) {
		const double real =
			input.by_stalls ? cell_by_cost(&cells[i]).weight : cells[i].weight;

		costs[i] = cost_of(weights ? weights[i].exposed : real, sides[i], floors[i]);
		costs[i].weight += weights && sides[i] != NEITHER ? weights[i].sheltered : 0;
		costs[i].reused =
			cell_use(snapshot, cells[i].key.use)->reused ? costs[i].remote : 0;
	}
	return costs;
}

void costs_fold(struct table *table, const struct use_cost *costs, row_finder *find)
{
	vec_each(cell, &table->snapshot->cells[BY_OBJECT]) {
		const struct use_cost *cost = costs++;
		struct row *row = cost->weight > 0 && table_wants_cell(table, cell)
					  ? find(table, cell)
					  : NULL;

		if (row) {
			use_cost_add(&row->tally.cost, cost);
			use_cost_add(&table->total.tally.cost, cost);
		}
	}
}

void costs_fold_supposed(struct table *table, row_finder *find)
{
	AUTO_FREE struct use_cost *costs = table->query.what_if ? costs_find(table) : NULL;

	if (costs)
		costs_fold(table, costs, find);
}

double cost_share_left(const struct use_cost *cost, bool copied)
{
	const double untested = cost->untested - (copied ? cost->copyable : 0);
	const double left = (copied ? cost->copy_floor : cost->floor) + untested;

	if (untested > cost->remote / 2)
		return NAN;
	return left < cost->remote ? left / cost->remote : 1;
}

static double remote_cost(const struct table *table, const struct tally *tally)
{
	if (table->query.what_if)
		return tally->cost.remote;
	return tally_goes_by_stalls(&table->total.tally) ? tally->stall_ns[REMOTE]
							 : tally->weight[REMOTE];
}

bool costs_matter(const struct table *table)
{
	const struct tally *all = &table->total.tally;
	const double whole = table->query.what_if	 ? all->cost.weight
			     : tally_goes_by_stalls(all) ? tally_stall_ns(all)
							 : tally_accesses(all);

	return remote_cost(table, all) > STRAY_COST * whole;
}

struct value cost_remote_pct(const struct table *table, const struct row *row, int variant)
{
	const double all = remote_cost(table, &table->total.tally);

	return all > 0 ? value_of(100 * remote_cost(table, &row->tally) / all) : unknown;
}

struct value cost_floor_pct(const struct table *table, const struct row *row, int variant)
{
	const struct value now = column_read(COL_WHATIF_PCT, table, row);

	return now.known ? value_of(now.number * cost_share_left(&row->tally.cost, variant))
			 : unknown;
}
