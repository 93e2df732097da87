/* What one window of measurement says of each service, and which steps its advice proposes. */
#pragma once

#include "common/stats/estimate.h"
#include "common/util/alloc.h"

/* For each, less is better. The remote shares come first, with the strongest evidence first. */
enum gauge {
	GAUGE_SAMPLES,
	GAUGE_FILLS,
	GAUGE_PLACEMENT,
	GAUGE_WAITING, /* Of the time for which its threads could have run. */
	/* The rest are the machine's, for each second. */
	GAUGE_RECLAIM, /* Bytes that were swapped, read again, or reclaimed while a task waited. */
	GAUGE_HINT_FAULTS,
	GAUGES
};

/* A service, or the machine. */
struct party {
	uint64_t key;
	int pid; /* 0 for the machine. */
	char name[64];
};

#define MACHINE_KEY 0

struct party_reading {
	struct party party;
	double cores;
	struct estimate gauges[GAUGES]; /* NAN where it has no such figure. */
};

struct proposal {
	struct party party;
	enum gauge goal; /* The one that the step is to lower. */
	double gain;	 /* For a remote share: by how much it should. */
	double bytes;	 /* That it would move, at a guess. */
	bool pins;	 /* It changes where threads may run. */
	size_t origin;	 /* For whoever made it. */
};

/* A zeroed one is empty. */
struct reading {
	double until_s, seconds;
	bool sure; /* To watch for longer would not change the advice. */
	VEC(struct party_reading) parties;
	VEC(struct proposal) proposals; /* In the order in which to take them. */
};

/* With no figure yet. */
struct party_reading *reading_add(struct reading *reading, struct party party, double cores);
/* NULL if it did not run. */
const struct party_reading *reading_find(const struct reading *reading, uint64_t key);
/* NAN if there is none. For a gauge of the machine, the key does not matter. */
struct estimate reading_gauge(const struct reading *reading, uint64_t key, enum gauge gauge);
void reading_free(struct reading *reading);
