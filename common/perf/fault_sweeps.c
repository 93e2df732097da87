#include "common/perf/fault_sweeps.h"

#include "common/util/clock.h"

/* On one CPU. Up to the first, to report every fault costs about a tenth of a second. */
#define LEAST_FAULTS 65536
#define LEAST_FAULTS_IN_STEP 8192
/* A sweep that has not moved for this long has ended. */
#define ENDED_NS NS_PER_MS

struct sweep_step fault_sweeps_take(struct fault_sweeps *sweeps, struct sweep_mark mark)
{
	const uint64_t page = sweeps->page_bytes, stride = FAULT_STACK_PERIOD * page;
	struct sweep_mark *oldest = sweeps->marks;

	sweeps->seen++;
	sweeps->latest = mark.time;
	for (struct sweep_mark *old = sweeps->marks; old < sweeps->marks + MOST_SWEEPS; old++) {
		const struct sweep_mark last = *old;

		oldest = old->time < oldest->time ? old : oldest;
		if (last.tid != mark.tid || last.frame != mark.frame ||
		    (mark.page - last.page != stride && last.page - mark.page != stride))
			continue;
		*old = mark;
		sweeps->in_step++;
		return (struct sweep_step){ mark.page > last.page
						    ? (struct bounds){ last.page + page,
								       mark.page + page }
						    : (struct bounds){ mark.page, last.page },
					    last.time };
	}
	*oldest = mark;
	sweeps->in_step = 0;
	return (struct sweep_step){ 0 };
}

bool fault_sweeps_suffice(const struct fault_sweeps *sweeps, uint64_t now)
{
	return sweeps->seen * FAULT_STACK_PERIOD >= LEAST_FAULTS &&
	       sweeps->in_step * FAULT_STACK_PERIOD >= LEAST_FAULTS_IN_STEP &&
	       now < sweeps->latest + ENDED_NS;
}
