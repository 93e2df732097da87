/* What each use of an object costs in remote stalls or accesses, and how much of that could go. */
#pragma once

#include "common/table/table.h"

/*
 * One for each cell BY_OBJECT, once the table has its sums: on the supposed nodes with --what-if,
 * and else on the real ones. The caller frees them.
 */
struct use_cost *costs_find(const struct table *table);
/* Adds each to the row that `find` gives its cell. */
void costs_fold(struct table *table, const struct use_cost *costs, row_finder *find);
/* For a view that needs them for nothing else: does both, with --what-if. */
void costs_fold_supposed(struct table *table, row_finder *find);

/* What a first touch by each page's heaviest user would save, or might where that is unknown. */
static inline double cost_gain(const struct use_cost *cost)
{
	return cost->remote - cost->floor;
}

/* Whether the samples tell its floors. */
static inline bool cost_has_floors(const struct use_cost *cost)
{
	return cost->untested <= cost->remote / 2;
}

/* A floor as a share of the remote cost. What could not be tested is taken to stay. */
double cost_share_left(const struct use_cost *cost, bool copied);
/* Whether enough is remote for the rows to be ranked by their parts of it. */
bool costs_matter(const struct table *table);
