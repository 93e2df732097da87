#include "common/advice/tick_choice.h"

#include "common/advice/thresholds.h"
#include "common/advice/workload.h"
#include "common/stats/estimate.h"

#include <math.h>

struct service_sums {
	double accesses, stalls;
	double run_ns, ticked_ns, square;
	bool has_placed_ticks, went_by_ticks;
};

static bool is_covered(const struct service_sums *sums)
{
	const struct estimate ticked =
		estimate_widen(estimate_exact(sums->ticked_ns), ESTIMATE_Z * sqrt(sums->square));

	return estimate_above(ticked, LEAST_TICK_COVERAGE * sums->run_ns) != PROOF_NO;
}

static bool ticks_tell_more(const struct service_sums *sums, double seconds)
{
	return sums->accesses < SCANT_ACCESSES_PER_S * seconds &&
	       sums->stalls > TICKS_ADVANTAGE * sums->accesses;
}

static struct service_sums *sum_services(const struct snapshot *snapshot,
					 const struct workloads *workloads, const bool *before)
{
	struct service_sums *all = xcalloc(workloads->list.count, sizeof(*all));

	for (size_t i = 0; i < snapshot->processes.count; i++) {
		all[workloads->of_process[i]].run_ns +=
			fmax(snapshot->processes.items[i].run_ns, 0);
		all[workloads->of_process[i]].went_by_ticks |= before && before[i];
	}
	vec_each(cell, &snapshot->cells[BY_BAND])
		if (cell_locality(snapshot, cell) != NEITHER)
			all[workloads->of_process[cell_owner(snapshot, cell)]].accesses +=
				(double)cell->count;
	vec_each(cell, &snapshot->cells[BY_ADDED_TICK]) {
		struct service_sums *sums = &all[workloads->of_process[cell_owner(snapshot, cell)]];

		sums->ticked_ns += cell->weight;
		sums->square += cell->square;
		if (cell_locality(snapshot, cell) == NEITHER)
			continue;
		sums->has_placed_ticks = true;
		sums->stalls += (double)cell->count * cell->ns / cell->weight;
	}
	return all;
}

bool *tick_choice_make(const struct snapshot *snapshot, const bool *before)
{
	bool *by_ticks = xcalloc(snapshot->processes.count, sizeof(bool));
	AUTO_FREE struct service_sums *all = NULL;
	struct workloads workloads;

	if (!snapshot->cells[BY_ADDED_TICK].count)
		return by_ticks;
	workloads_find(&workloads, snapshot);
	all = sum_services(snapshot, &workloads, before);
	for (size_t i = 0; i < snapshot->processes.count; i++) {
		const struct service_sums *sums = &all[workloads.of_process[i]];

		by_ticks[i] = is_covered(sums) && (ticks_tell_more(sums, snapshot->seconds) ||
						   (sums->went_by_ticks && sums->has_placed_ticks));
	}
	workloads_free(&workloads);
	return by_ticks;
}
