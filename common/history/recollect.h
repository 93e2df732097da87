/* Makes the snapshot of a span of time, and says where the history falls short of that span. */
#pragma once

#include "common/history/periods.h"

/* As history_read(). Returns NULL if nothing is stored of that time, or after a failure. */
struct snapshot *recollect(struct database *database, struct period span,
			   const struct scope *scope);
