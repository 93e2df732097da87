/* One thread's share of the load: runs the pattern in slices, and keeps the truth about it. */
#ifndef MGEN_WORK_H
#define MGEN_WORK_H

#include <stdint.h>

#include "options.h"
#include "place.h"

/* What went to each buffer: loads for the lab pattern, thread CPU time for the timed ones. */
struct load_counts {
	uint64_t loads[SIDES];
	int64_t cpu_ns[SIDES];
};

/* Returns when the time or the rounds are used up, or a stop is requested. */
struct load_counts work_run(const struct mgen_options *options, const struct buffer buffers[SIDES],
			    int index);

#endif
