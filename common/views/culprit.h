/* What to change first, where, and what it would gain: for the summary, the gate and the report. */
#pragma once

#include "common/table/builder.h"

/*
 * Sentences on what makes the largest part of a figure of the whole run, or under --diff of its
 * rise; or NULL if nothing does. They are not escaped, and the caller frees them.
 */
char *culprit_describe(enum column_id column, struct table_builder *builder,
		       const struct snapshot *snapshot, struct query query);
/* "On 2 nodes, 49% would be remote"; NULL if there is no prediction. `scope` lists processes. */
char *culprit_headline(const struct table *scope);
/* Whether that prediction is high enough to look for something to change. */
bool culprit_is_wanted(const struct table *scope);
