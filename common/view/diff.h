/* A table beside the same table of an earlier run. */
#pragma once

#include "common/view/figures.h"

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
/* The columns of a comparison that say which row it is. */
bool diff_is_identity(enum column_id column);

enum diff_figure {
	DIFF_BEFORE,
	DIFF_BEFORE_MARGIN,
	DIFF_AFTER,
	DIFF_AFTER_MARGIN,
	DIFF_RISE,
	DIFF_WEIGHT
};

figure_reader diff_figure, diff_change;
