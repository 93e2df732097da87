/* How to start a service so that it is well placed from then on. */
#pragma once

#include "common/advice/workload.h"

enum start_policy {
	START_PREFERRED, /* Unlike a binding, it cannot run out of memory while other nodes have
			    some. */
	START_INTERLEAVED,
	START_LOCAL,
};

/* Nodes are ids here. */
struct start_settings {
	enum start_policy policy;
	struct idset nodes;
	struct idset cpus;    /* Empty to leave them as they are. */
	struct idset allowed; /* The nodes that its cpuset has to allow, if it does not yet. */
	bool fits;	      /* All its memory does, on those nodes. */
};

/* One line for a shell, in the form that fits the service. The caller frees it. */
char *lasting_format(const struct workload *workload, const struct start_settings *settings);
