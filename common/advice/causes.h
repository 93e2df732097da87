/* The causes of remote accesses. Each has an examiner, and diagnosis.c asks them in turn. */
#pragma once

#include "common/advice/floor.h"
#include "common/advice/remedy.h"
#include "common/advice/thresholds.h"

/* What would keep the cause away, where that is not to start it where the remedy leaves it. */
enum prevention {
	PREVENT_AS_REMEDY,
	PREVENT_NOTHING,
	PREVENT_AT_HOME,
	PREVENT_INTERLEAVE,
	PREVENT_IN_SOURCE,
};

struct examination {
	const struct analysis *analysis;
	int home, far; /* Ids. */
	struct floor floor;

	/* What was found. */
	struct symptom symptom;
	struct remedy remedy;
	enum prevention prevention;
	enum alteration alteration; /* With PREVENT_IN_SOURCE. */
};

/* Each returns whether the cause is its own, even if it then has nothing to advise. */
typedef bool examiner(struct examination *exam);

/* In causes_fixed.c: something keeps the pages where they are. */
examiner examine_device, examine_segment, examine_pinned, examine_policy, examine_kernel;
/* In causes_free.c: the pages could move. */
examiner examine_wandering, examine_slow_tier, examine_processes, examine_one_node, examine_parts,
	examine_spill, examine_balancing, examine_shared, examine_unexplained;
/* In causes_fine.c. */
examiner examine_huge_pages, examine_allocator, examine_fine_parts;

/* Returns true. */
bool exam_conclude(struct examination *exam, struct remedy remedy, struct symptom symptom);
/* Of all its accesses. */
double exam_share(const struct examination *exam, double weight);
bool exam_is_gain(const struct examination *exam, double weight);
/* Whether an excess over a floor is surely enough for a finding. */
bool is_well_above(struct estimate excess);
bool exam_helps(const struct examination *exam, struct remedy remedy);
/* The remedy if it helps; or else a look at these views. */
struct remedy exam_or_look(const struct examination *exam, struct remedy remedy, const char *views);
/* The first, if it helps and the second does not do clearly better. */
struct remedy exam_better(const struct examination *exam, struct remedy first,
			  struct remedy second);
/* All its threads to the far node, or each to its own pages. */
struct remedy exam_thread_remedy(const struct examination *exam);

/* Of NUMA balancing on the whole machine; NAN if unknown. */
double exam_rate(const struct examination *exam, enum vm_counter counter);
