/* A table beside the same table of an earlier run. */
#pragma once

#include "common/table/table.h"

/* Each is NULL if its run has no such row. The rows of one run that share an identity are summed.
 */
struct row_pair {
	const struct row *before, *after;
};

/* Makes each row of `table` a pair, and gives it the columns of a comparison. It takes over
 * `before`. */
void diff_apply(struct table *table, struct table *before);
/* Why two runs' figures do not compare, or NULL. The caller frees it. */
char *diff_objection(const struct snapshot *before, const struct snapshot *after);
/* Whether a column is of one run, and not of the comparison. */
bool diff_is_ordinary(enum column_id column);
/* Such a column of a pair: the later run's. A row that is gone has its names and no figures. */
struct value diff_read_side(enum column_id id, const struct table *table, const struct row *row);
/* By how much a figure of the whole has risen. The bounds allow for what differs between like runs.
 */
struct estimate diff_total_rise(enum column_id column, const struct table *table);
/* "better", "worse", "same" or "unsure", for all rows together. */
const char *diff_total_change(const struct table *table);

enum diff_figure {
	DIFF_BEFORE,
	DIFF_BEFORE_MARGIN,
	DIFF_AFTER,
	DIFF_AFTER_MARGIN,
	DIFF_RISE,
	DIFF_WEIGHT
};
