/* The names that JIT compilers write to /tmp/perf-PID.map. A zeroed set is empty. */
#pragma once

#include "common/util/intmap.h"

#define PERFMAP_FILE_LIMIT ((size_t)64 << 20)
/* What is kept for all processes together. */
#define PERFMAPS_LIMIT 1024
#define PERFMAPS_BYTES_LIMIT ((size_t)256 << 20)

struct perfmaps {
	struct intmap by_pid;
	size_t bytes;
};

/* NULL if unknown. The name lasts until the next call. */
const char *perfmaps_find(struct perfmaps *maps, int pid, uint64_t address);
void perfmaps_free(struct perfmaps *maps);
