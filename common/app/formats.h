/* The options that shape batch output, and what each format can go with. */
#pragma once

#include "common/app/options.h"

/* Once all options are read: fills in the format's defaults, and refuses what it cannot do. */
int formats_settle(struct options *options, struct error *error);
/* Once the views are settled too: for --summary, --fail-above and --diff. */
int formats_check_whole_run(const struct options *options, struct error *error);
/* Once the source is known. */
int formats_check_origin(const struct options *options, const struct origin *origin,
			 struct error *error);
