/* Which other processes may map a process's pages. */
#pragma once

#include "common/sys/maps.h"
#include "common/util/file.h"
#include "common/util/intmap.h"

/* What the processes outside some set map. A zeroed one has not been read. */
struct outsiders {
	struct intmap files; /* Shared memory too. */
	struct intmap
		stacks; /* Where their stacks start, which relatives by a fork have in common. */
	bool complete;	/* All of them could be read. */
};

/*
 * Reads the mappings of every process but `inside`, which ascend, and what those have forked in the
 * last `age_ns`.
 */
void outsiders_read(struct outsiders *outsiders, const char *root, const struct numbers *inside,
		    uint64_t age_ns);
void outsiders_free(struct outsiders *outsiders);

/* `stack` is that of the process that has the region, as in task_stat.h. */
bool outsiders_may_map(const struct outsiders *outsiders, const struct region *region,
		       uint64_t stack);
