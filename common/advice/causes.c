#include "common/advice/causes.h"

#include <math.h>

bool exam_conclude(struct examination *exam, struct remedy remedy, struct symptom symptom)
{
	exam->remedy = remedy;
	exam->symptom = symptom;
	return true;
}

double exam_share(const struct examination *exam, double weight)
{
	return weight / exam->analysis->total;
}

bool exam_is_gain(const struct examination *exam, double weight)
{
	return weight > 0 && weight >= exam->analysis->workload->least_gain * exam->analysis->total;
}

bool is_well_above(struct estimate excess)
{
	return estimate_above(excess, ABOVE_FLOOR) == PROOF_YES;
}

bool exam_helps(const struct examination *exam, struct remedy remedy)
{
	return remedy.possible && exam_is_gain(exam, exam->analysis->remote - remedy.remote);
}

struct remedy exam_or_look(const struct examination *exam, struct remedy remedy, const char *views)
{
	return exam_helps(exam, remedy) ? remedy : remedy_look(exam->analysis, views);
}

struct remedy exam_better(const struct examination *exam, struct remedy first, struct remedy second)
{
	return exam_helps(exam, first) && !(second.possible &&
					    exam_is_gain(exam, first.remote - second.remote))
		       ? first
		       : second;
}

struct remedy exam_thread_remedy(const struct examination *exam)
{
	return exam_better(exam, remedy_move_threads(exam->analysis, exam->analysis->far),
			   remedy_pin_threads(exam->analysis));
}

double exam_rate(const struct examination *exam, enum vm_counter counter)
{
	const struct snapshot *snapshot = exam->analysis->snapshot;

	return snapshot->machine.intervals && snapshot->census.balancing == BALANCING_ON
		       ? snapshot->machine.counts[counter] * snapshot->intervals /
				 snapshot->machine.intervals / snapshot->seconds
		       : NAN;
}
