/* The figures that have bounds, for showing those and for judging by them. */
#pragma once

#include "common/table/table.h"

/* The list ends with COL_NONE. */
const enum column_id *bounds_columns(void);
/* In the column's own unit. */
struct estimate bounds_of(enum column_id column, const struct table *table, const struct row *row);
/* A run is judged by its remote share, true or supposed; or on one node by its stalls or latency.
 */
enum column_id bounds_main_column(const struct table *table);
/* Copies a view's slots, and adds those of their bounds. */
void bounds_add_slots(const struct view *view, struct slot slots[COL_COUNT]);
