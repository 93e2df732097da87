/*
 * Which services have series of their own. Prometheus keeps every series that it has ever seen, so
 * a service gets them only once it has lasted or has a finding, and then keeps them while it lives.
 */
#pragma once

#include "common/model/snapshot.h"
#include "common/util/intmap.h"

/* All services that have one set of labels. */
struct roster_entry {
	char *name;   /* As the value of a label. */
	char *labels; /* `service`, and those of the pod and the container. Each follows a comma. */
	bool admitted;
	bool alive, lasting, has_finding; /* In the latest interval. */
	double cores, usual_cores;	  /* In that, and on average. */
	double seen_s, next_try_s;	  /* Since the start of the run. */
};

/* It starts zeroed, but for the first two members. */
struct roster {
	size_t most;
	double interval_s;
	unsigned long intervals;
	struct intmap entries;	/* By the hash of their labels. */
	struct intmap services; /* By their keys as groups. */
};

/* Each interval is a call to begin, one for each finding, and one to end. */
void roster_begin(struct roster *roster, const struct snapshot *snapshot);
/* Takes any process of the service, and returns the service's key. */
uint64_t roster_add_finding(struct roster *roster, const struct snapshot *snapshot,
			    const struct snap_task *process);
void roster_end(struct roster *roster, const struct snapshot *snapshot);

/* By a key of GROUP_SERVICE. NULL for a service that has no series of its own. */
const struct roster_entry *roster_find(const struct roster *roster, uint64_t key);
void roster_free(struct roster *roster);
