#include "common/app/recall.h"

#include "common/table/past.h"
#include "common/util/clock.h"

/* Intervals are never exactly as long as they were meant to be. */
#define FULL_STEP 0.98

static int find_span(struct period *span, const struct options *options, struct period extent,
		     struct error *error)
{
	const struct given_moment *from = &options->from, *to = &options->to;
	/* By the history's end, 03:00 would be the wrong night once numatop had stopped. */
	const uint64_t now = MAX(clock_read(CLOCK_REALTIME), extent.until_ns);
	AUTO(arena_free) struct arena text = { 0 };
	bool too_late;

	*span = extent;
	if (from->kind)
		span->from_ns = moment_latest(from, extent.from_ns, now);
	/* A time of day is then the first after --from. */
	if (to->kind)
		span->until_ns = moment_latest(to, extent.from_ns,
					       from->kind ? span->from_ns + DAY_NS - 1 : now);
	if (from->kind && to->kind && span->until_ns <= span->from_ns)
		return error_set(error, EINVAL, "--to %s is not after --from %s.", to->text,
				 from->text);
	too_late = span->from_ns >= extent.until_ns;
	if (too_late || span->until_ns <= extent.from_ns ||
	    (options->just_before && span->from_ns <= extent.from_ns))
		return error_set(error, ENOENT, "The history '%s' holds nothing %s %s. It goes %s.",
				 options->input_path, too_late ? "after" : "before",
				 past_time(&text, too_late || options->just_before
							  ? span->from_ns
							  : span->until_ns),
				 past_span(&text, extent.from_ns, extent.until_ns));
	if (options->just_before)
		*span = (struct period){ span->from_ns - MIN(span->until_ns - span->from_ns,
							     span->from_ns - extent.from_ns),
					 span->from_ns };
	return 0;
}

int recall_open(struct recall *recall, const struct options *options, struct error *error)
{
	struct period extent;
	int status;

	if (options->history_path)
		return error_set(error, EINVAL,
				 "'%s' is a history already, and --history needs a recording.",
				 options->input_path);
	status = history_open(&recall->history, options->input_path, &options->scope, error);
	if (status == 0)
		status = history_extent(recall->history, &extent, error);
	if (status == 0)
		status = find_span(&recall->span, options, extent, error);
	recall->step_ns = options->summary || options->diff_path
				  ? UINT64_MAX
				  : (uint64_t)(FULL_STEP * options->interval_s * NS_PER_S);
	return status;
}

/* Whole periods, as many as make a step. It is empty if the span has no more. */
static int find_step(struct recall *recall, struct period *step, struct error *error)
{
	uint64_t at = MAX(recall->next_ns, recall->span.from_ns);
	struct period period;
	int status;

	*step = (struct period){ 0 };
	while ((status = history_find(recall->history, at, FORWARD, &period, error)) == 0 &&
	       period.from_ns < recall->span.until_ns) {
		*step = (struct period){ step->until_ns ? step->from_ns : period.from_ns,
					 period.until_ns };
		at = period.until_ns;
		if (step->until_ns - step->from_ns >= recall->step_ns)
			break;
	}
	return status == -ENOENT ? 0 : status;
}

int recall_next(struct recall *recall, struct snapshot **snapshot, struct error *error)
{
	const bool first = !recall->next_ns;
	struct period step = { 0 };
	const int status = recall->step_ns == UINT64_MAX ? 0 : find_step(recall, &step, error);

	*snapshot = NULL;
	if (status || (!step.until_ns && !first))
		return status;
	/* Where the span is all in a gap, this says so. */
	if (!step.until_ns)
		step = recall->span;
	recall->next_ns = step.until_ns;
	return history_read(recall->history, step, snapshot, error);
}
