/* The table `process`, which has each process's names once, however many periods refer to them. */
#pragma once

#include "common/history/periods.h"

/* The rows that are known to be stored, and until when. A zeroed one knows of none. */
struct leases {
	struct intmap ids;
	uint64_t until_ns;
};

/* Whether a result is in scope goes by these. */
struct scoped_services {
	const struct scope *scope;
	struct intmap keys;
};

/* The same for the same serial number and names. */
uint64_t identity_of(const struct snap_task *process);
/* Stores the names, if need be, and makes sure that they last as long as this period. */
void identities_store(struct database *database, struct leases *leases,
		      const struct snap_task *process, struct period period);
/* Its text goes into the arena. */
struct snap_task identities_load(struct database *database, uint64_t id, struct arena *arena);
/* After periods have been summed into one, or dropped: removes the names that only they used. */
void identities_collect(struct database *database, struct period period);

bool identity_is_in_scope(const struct snap_task *process, const struct scope *scope);
/* The services that had a process in scope in that time. The caller clears the keys. */
struct scoped_services identities_find_services(struct database *database,
						const struct scope *scope, struct period span);
