/* The figures that have bounds, for showing those and for judging by them. */
#pragma once

#include "common/table/table.h"

/* The list ends with COL_NONE. */
const enum column_id *bounds_columns(void);
/* In the column's own unit. */
struct estimate bounds_of(enum column_id column, const struct table *table, const struct row *row);
/*
 * The same as a figure of the whole run, for a verdict: the part of the run that has no samples may
 * have gone either way, and a run that is not whole has no bounds at all.
 */
struct estimate bounds_to_judge(enum column_id column, const struct table *table,
				const struct row *row);
/* That part, from 0 to 1: lost and throttled samples, and threads and CPUs that had no event. */
double bounds_missed_share(const struct snapshot *snapshot);
/* What the table's run or its earlier one is, as "a run that was cut short"; NULL if both are
 * whole. */
const char *bounds_why_not_whole(const struct table *table);
/* A run is judged by its remote share, true or supposed; or on one node by its stalls or latency.
 */
enum column_id bounds_main_column(const struct table *table);
/* Copies a view's slots, and adds those of their bounds. */
void bounds_add_slots(const struct view *view, struct slot slots[COL_COUNT]);
