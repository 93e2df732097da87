#include "common/act/trial.h"

#include "common/advice/thresholds.h"

#include <math.h>

/* Harm to others takes a moment to show: the scheduler and reclaim react in about a second. */
#define SETTLING_S 2.9

/* The least changes that count. Those of a neighbour are larger, since its own work changes too. */
static const struct {
	double gain, harm;
} least[GAUGES] = {
	[GAUGE_SAMPLES] = { 0.02, 0.1 },
	[GAUGE_FILLS] = { 0.02, 0.1 },
	[GAUGE_PLACEMENT] = { LEAST_GAIN, INFINITY }, /* Memory that is away may be unused. */
	[GAUGE_WAITING] = { 0.02, 0.1 },
	[GAUGE_RECLAIM] = { 0, PRESSURE_BYTES_PER_S },
	[GAUGE_HINT_FAULTS] = { 0, INFINITY }, /* The balancer scans in bursts of its own. */
};

bool trial_can_tell(const struct reading *before, const struct proposal *step)
{
	const struct estimate figure = reading_gauge(before, step->party.key, step->goal);

	/* The window after it will take as much of the gain for its own bounds. */
	if (step->goal < GAUGE_WAITING)
		return 2 * (figure.value - figure.low) < step->gain - least[step->goal].gain;
	return estimate_above(figure, least[step->goal].gain) == PROOF_YES;
}

bool trial_is_worse(enum gauge gauge, struct estimate before, struct estimate after)
{
	return estimate_above(estimate_minus(after, before), least[gauge].harm) == PROOF_YES;
}

static struct judgement compare(const struct reading *before, const struct reading *after,
				struct party party, enum gauge gauge, enum ruling ruling)
{
	return (struct judgement){ ruling, party, gauge, reading_gauge(before, party.key, gauge),
				   reading_gauge(after, party.key, gauge) };
}

/* To move pages makes nobody wait for a CPU, so waiting that grows meanwhile has another cause. */
static struct judgement find_harm(const struct reading *before, const struct reading *after,
				  const struct proposal *step)
{
	vec_each(each, &before->parties) {
		const struct party_reading *later = reading_find(after, each->party.key);

		if (!later || (each->party.pid && fmin(each->cores, later->cores) < BUSY_CORES))
			continue;
		for (enum gauge gauge = 0; gauge < GAUGES; gauge++)
			if ((gauge != GAUGE_WAITING || step->pins) &&
			    trial_is_worse(gauge, each->gauges[gauge], later->gauges[gauge]))
				return compare(before, after, each->party, gauge, RULING_HARMED);
	}
	return (struct judgement){ RULING_PENDING };
}

/* Bounds that are narrow enough to show no gain at all would take very long. */
static bool misses_goal(const struct judgement *judgement, const struct proposal *step)
{
	const struct estimate gain = estimate_minus(judgement->before, judgement->after);

	return gain.value <= least[step->goal].gain &&
	       estimate_above(gain, fmax(least[step->goal].gain, step->gain / 2)) == PROOF_NO;
}

/* Wherever its memory is now. */
static bool is_as_remote(const struct judgement *judgement)
{
	return !isnan(judgement->before.value) &&
	       estimate_above(judgement->after,
			      fmax(judgement->before.value - LEAST_GAIN, ABOVE_FLOOR)) == PROOF_YES;
}

/* For a remote share, evidence that is stronger than the finding's own has the first word. */
static struct judgement find_gain(const struct reading *before, const struct reading *after,
				  const struct proposal *step)
{
	struct judgement judgement = { RULING_PENDING };

	for (enum gauge gauge = step->goal < GAUGE_WAITING ? 0 : step->goal;
	     gauge <= step->goal && !judgement.ruling; gauge++) {
		judgement = compare(before, after, step->party, gauge, RULING_PENDING);
		if (estimate_above(estimate_minus(judgement.before, judgement.after),
				   least[gauge].gain) == PROOF_YES)
			judgement.ruling = RULING_HELPED;
		else if (gauge == step->goal ? misses_goal(&judgement, step)
					     : is_as_remote(&judgement))
			judgement.ruling = RULING_USELESS;
	}
	return judgement;
}

struct judgement trial_judge(const struct reading *before, const struct reading *after,
			     const struct proposal *step)
{
	struct judgement judgement = find_harm(before, after, step);

	if (after->seconds < SETTLING_S)
		return (struct judgement){ RULING_PENDING };
	if (!judgement.ruling)
		judgement = find_gain(before, after, step);
	if (!judgement.ruling && after->seconds >= LONGEST_WINDOW_S)
		judgement.ruling = RULING_UNPROVEN;
	return judgement;
}
