/* What a history adds to a snapshot: the results that cannot be worked out again from its sums. */
#pragma once

#include "common/advice/advise.h"
#include "common/table/table.h"

enum result_kind {
	RESULT_FINDING,
	RESULT_DOUBT,	 /* What kept the verdict from being healthy. */
	RESULT_FUNCTION, /* Of a service that had a finding. */
	RESULT_KINDS
};

/* Times are by the calendar. */
struct past_result {
	enum result_kind kind;
	uint64_t key;		    /* The same for this result in every interval. */
	uint64_t from_ns, until_ns; /* Its first and last intervals here. */
	double seconds;		    /* For how much of that it held. */
	struct snap_task process;   /* It has no name unless the result is about a service. */
	struct process_names names; /* Only the service's key and name. */
	const char *label;	    /* The name of the cause, the reason or the function. */
	const char *text;	    /* Why, in words. It may be NULL. */
	struct tally tally;

	/* Of a function. */
	struct site site;

	/* Of a finding. Its loss is a mean, and the rest is of the interval that lost the most. */
	struct advice_row advice;
	enum basis basis;
	double worst_cores, run_ns;
	/* It may have come and gone several times, also before and after these intervals. */
	uint64_t began_ns, last_began_ns, ended_ns;
	unsigned int times;
	bool began_unseen, ended_unseen; /* The history holds nothing before, or after. */
};

/* It is in its snapshot's arena. */
struct past {
	uint64_t from_ns;			/* Of the sums, by the calendar. */
	uint64_t asked_from_ns, asked_until_ns; /* Of the results. */
	enum basis basis;
	/* How far the sums are from being those of the time that was asked for, from 0 to 1. */
	double missed;
	const char *note; /* Which says so; or NULL. */
	VEC(struct past_result) results;
};

/* In place of advise(). It has a verdict and its doubts, and leaves the findings to the view. */
void past_advise(struct advice *advice, const struct snapshot *snapshot, const struct focus *focus);
bool past_is_in_focus(const struct past_result *result, const struct snapshot *snapshot,
		      const struct focus *focus);
/* In local time, as --from takes it. */
const char *past_time(struct arena *arena, uint64_t wall_ns);
/* "from 2026-12-30 03:10:00 to 03:11:00" */
const char *past_span(struct arena *arena, uint64_t from_ns, uint64_t until_ns);
/* In CPUs, to rank it as a live run does. Where the loss was not measured, it is what may be lost.
 */
double past_harm(const struct past_result *finding);
