#include "common/advice/floor.h"

#include "common/advice/remedy.h"
#include "common/advice/thresholds.h"

#include <math.h>

/* An unknown one does not count. */
static struct estimate lower_of(struct estimate a, struct estimate b)
{
	return (struct estimate){ fmin(a.value, b.value), fmin(a.low, b.low), fmin(a.high, b.high),
				  b.value < a.value ? b.margin : a.margin };
}

/* Of the accesses to its own memory. At worst, all pages go to the node that makes most. */
static struct estimate pages_floor(const struct analysis *analysis)
{
	AUTO_FREE double *made = xcalloc((size_t)node_count(analysis), sizeof(double));
	double own = 0, most = 0, shared = 0;

	vec_each(flow, &analysis->flows) {
		if (flow->mobility >= MOBILITY_KERNEL)
			continue;
		own += flow->weight;
		shared += flow->mobility == MOBILITY_SHARED ? flow->weight : 0;
		most = fmax(most, made[flow->place] += flow->weight);
	}
	if (!(own > 0))
		return (struct estimate){ NAN, 0, 1 };
	most -= shared * (isnan(analysis->mixing.value) ? 0 : analysis->mixing.value);
	most = fmin(1 - most / own, 1);
	return lower_of((struct estimate){ most, isnan(analysis->mixing.value) ? 0 : most, most },
			analysis->mixing);
}

/* As a share of all accesses. */
static struct estimate with_what_stays(const struct analysis *analysis, struct estimate own)
{
	double weight = 0, stays = 0;

	vec_each(flow, &analysis->flows) {
		weight += flow->mobility < MOBILITY_KERNEL ? flow->weight : 0;
		stays += flow->mobility >= MOBILITY_KERNEL && flow->remote ? flow->weight : 0;
	}
	if (!(analysis->total > 0))
		return own;
	return estimate_plus(estimate_scale(own, weight / analysis->total),
			     estimate_exact(stays / analysis->total));
}

static struct estimate threads_floor(const struct analysis *analysis)
{
	const struct remedy pinned = remedy_pin_threads(analysis);
	double least = pinned.possible ? pinned.remote : analysis->remote;

	for (int node = 0; node < node_count(analysis); node++) {
		struct remedy moved;

		if (!(analysis->served_by[node] > 0))
			continue;
		moved = remedy_move_threads(analysis, node);
		least = moved.possible ? fmin(least, moved.remote) : least;
	}
	return estimate_exact(least < analysis->remote ? least / analysis->total : NAN);
}

struct handovers {
	double samples, revisits, from_others;
};

/* The sooner a place is revisited, the less often its block has been handed on in between. */
static struct handovers soonest_handovers(const struct analysis *analysis, int heat)
{
	struct handovers sum = { 0 };

	for (int gap = 0; gap < REVISIT_GAPS && sum.revisits < TELLING_REVISITS; gap++) {
		sum = (struct handovers){ 0 };
		vec_each(index, &analysis->workload->processes) {
			const struct revisit_class *class =
				&analysis->snapshot->processes.items[*index].revisits.by_heat[heat];

			sum.samples += class->samples;
			sum.revisits += class->revisits[gap];
			sum.from_others += class->from_others[gap];
		}
	}
	return sum;
}

static struct estimate heap_floor(const struct analysis *analysis)
{
	struct estimate floor = estimate_exact(0);
	double samples = 0, revisits = 0;

	if (!analysis->constraints || !analysis->constraints->allocator ||
	    by_placement(analysis->workload))
		return estimate_exact(NAN);
	for (int heat = 0; heat < REVISIT_HEATS; heat++) {
		const struct handovers seen = soonest_handovers(analysis, heat);
		const struct estimate share =
			seen.revisits > 0
				? estimate_share(seen.from_others / seen.revisits, seen.revisits)
				: (struct estimate){ 1, 0, 1 };

		floor = estimate_plus(floor, estimate_scale(share, seen.samples));
		samples += seen.samples;
		revisits += seen.revisits;
	}
	return estimate_is_rough(revisits) ? (struct estimate){ NAN, 0, 1 }
					   : estimate_scale(floor, 1 / samples);
}

static struct estimate excess_over(struct estimate share, struct estimate floor)
{
	floor.value = isnan(floor.value) ? floor.high : floor.value;
	return estimate_minus(share, floor);
}

struct floor floor_of(const struct analysis *analysis)
{
	const struct estimate share = analysis->workload->share;
	const struct estimate pages = with_what_stays(analysis, pages_floor(analysis)),
			      heap = with_what_stays(analysis, heap_floor(analysis));
	struct floor floor = { lower_of(lower_of(pages, threads_floor(analysis)), heap),
			       .excess_of_pages = excess_over(share, pages),
			       .excess_of_heap = excess_over(share, heap) };

	floor.excess = excess_over(share, floor.share);
	floor.share.value = floor.share.value > share.value ? share.value : floor.share.value;
	return floor;
}
