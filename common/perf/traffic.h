/* DRAM bandwidth, from the memory controllers' counters. A zeroed meter has none. */
#pragma once

#include "common/model/topology.h"
#include "common/perf/pfwrapper.h"

struct traffic_gauge {
	struct traffic_counter counter;
	struct pf_event event;
	struct pf_reading last, gain;
};

struct traffic_meter {
	const char *pmu; /* NULL if the machine has no such counters. */
	VEC(struct traffic_gauge) gauges;
};

/*
 * Opens all of them or none, because some of the channels would give a figure that is too low.
 * Under a `root` other than "" it only plans. Returns 0 or a negative errno.
 */
int traffic_open(struct traffic_meter *meter, const struct platform *platform, const char *root);
void traffic_close(struct traffic_meter *meter);

/* Sets each gauge's gain since the last call. */
void traffic_read(struct traffic_meter *meter);
/* Tells the sink the gains by node. */
void traffic_report(const struct traffic_meter *meter, const struct topology *topology,
		    const struct sink *sink);
