/* The screen leaves idle processes out of its lists of the whole machine. Other output has them. */
#pragma once

#include "common/table/table.h"

/*
 * Drops the rows with no samples and next to no run time, but for the one with the key `kept`. A
 * search, a group's members and a narrow scope are left whole. table_arrange() undoes it.
 */
void idle_rows_hide(struct table *table, uint64_t kept);
/* How many processes the rows stand for, if that is fewer than the summary line counts; or -1. */
int idle_rows_listed(const struct table *table);
