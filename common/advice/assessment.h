/* What one service loses to remote memory, and what the bounds of that prove. */
#pragma once

#include "common/advice/workload.h"
#include "common/stats/tally.h"

enum condition {
	CONDITION_UNKNOWN,
	CONDITION_CACHED, /* It loses next to no time, wherever its pages are. */
	CONDITION_LOCAL,
	CONDITION_REMOTE,
};

/* It starts zeroed, but for the workload. */
struct assessment {
	struct workload *workload;
	const struct snap_task *root; /* It is named after this one, which may be out of scope. */
	struct tally tally;
	double run_ns;	/* NAN if not measured. */
	double lost_ns; /* Services are ordered by this, even where it is only a guess. */
	/* Its run time, divided as its memory is; and what placement proves local of the former. */
	double near_ns, away_ns, placed_ns;
	double lost_cores; /* NAN if the samples carry no time. */
	enum condition condition;
	enum basis basis;
	struct estimate share;	 /* The remote one, by that basis. */
	struct estimate sampled; /* The same by the samples alone; NAN with no source. */
	double least_gain;	 /* A smaller share of its accesses is not worth a command. */
};

/* Takes a cell BY_BAND. */
void assessment_add(struct assessment *assessment, const struct snapshot *snapshot,
		    const struct cell *cell);
void assessment_add_placement(struct assessment *assessment, const struct snap_task *process);
/* Sets the members from `lost_cores` on, once it has its cells and its run time. */
void assessment_judge(struct assessment *assessment, const struct snapshot *snapshot);
/* The remote share by the core counters; NAN if they have too few samples. */
struct estimate assessment_fills(const struct assessment *assessment,
				 const struct snapshot *snapshot);
