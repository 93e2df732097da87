/* What other views take from the objects view. */
#pragma once

#include "common/table/table.h"

/*
 * Sentences on the object that most of the remote accesses of these processes go to, and the line
 * to change; or NULL if that is not known. `processes` are indexes.
 */
const char *objects_blame(const struct table *table, const size_t *processes, size_t count);
/* For the view's `identify`. */
void objects_identify(const struct table *before, const struct table *after, uint64_t *earlier,
		      uint64_t *later);
