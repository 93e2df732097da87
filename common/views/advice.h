#pragma once

#include "common/table/table.h"

/* One line on the first row of a table of view_advice, not yet escaped; or NULL. The caller frees
 * it. */
char *advice_hint(const struct table *advice);
