/*
 * Folds events into snapshots. It reads no file and no clock, so live runs and tests drive the
 * same code, and the same events always give the same figures.
 */
#pragma once

#include "common/model/snapshot.h"

struct model;

struct interval_end {
	uint64_t length_ns, wall_ns;
	bool accumulate; /* The next snapshot is to include this one's figures. */
	bool cut_short;	 /* The last run times were never reported. */
};

/* Copies both arguments. */
struct model *model_new(const struct topology *topology, const struct origin *origin);
void model_free(struct model *model);
/* For the samples from now on. DEPTH_SUMS only before the first, and for good. */
void model_set_depth(struct model *model, enum depth depth);
/* For a change of events, between two intervals. */
void model_set_origin(struct model *model, const struct origin *origin);

void model_take(struct model *model, const struct event *event);
struct sink model_sink(struct model *model);

/*
 * Applies the CPUs' reports and forgets exited tasks, as the end of an interval would, but goes on.
 */
void model_mark(struct model *model);
/* The same for a long stretch that has no reports. */
void model_tidy(struct model *model);
/* The same, but the samples go on waiting for the end of the interval, so no figure changes. */
void model_shed(struct model *model);
/* Ends the interval. The caller releases the snapshot. */
struct snapshot *model_close(struct model *model, const struct interval_end *end);
