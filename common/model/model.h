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
};

/* Copies both arguments. */
struct model *model_new(const struct topology *topology, const struct origin *origin);
void model_free(struct model *model);
/* For a change of events, between two intervals. */
void model_set_origin(struct model *model, const struct origin *origin);

void model_take(struct model *model, const struct event *event);
struct sink model_sink(struct model *model);

/* Ends the interval. The caller releases the snapshot. */
struct snapshot *model_close(struct model *model, const struct interval_end *end);
