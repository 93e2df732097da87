#include "common/advice/causes.h"

#include <math.h>
#include <stdarg.h>

bool exam_conclude(struct examination *exam, const char *cause, struct remedy remedy,
		   const char *format, ...)
{
	struct membuf buffer;
	AUTO_FREE char *evidence = NULL;
	va_list arguments;

	va_start(arguments, format);
	vfprintf(membuf_open(&buffer), format, arguments);
	va_end(arguments);
	evidence = membuf_close(&buffer);
	exam->cause = cause;
	exam->remedy = remedy;
	exam->evidence = arena_text(exam->text, evidence);
	return true;
}

double exam_percent(const struct examination *exam, double weight)
{
	return 100 * weight / exam->analysis->total;
}

double exam_own_remote(const struct examination *exam)
{
	double remote = 0;

	for (int mobility = 0; mobility < MOBILITY_INTERLEAVED; mobility++)
		remote += exam->analysis->remote_by_mobility[mobility];
	return remote;
}

bool exam_is_gain(const struct examination *exam, double weight)
{
	return weight > 0 && weight >= exam->analysis->workload->least_gain * exam->analysis->total;
}

bool exam_helps(const struct examination *exam, struct remedy remedy)
{
	return remedy.possible && exam_is_gain(exam, exam->analysis->remote - remedy.remote);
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
	return exam_better(exam,
			   remedy_move_threads(exam->analysis, exam->analysis->far, exam->text),
			   remedy_pin_threads(exam->analysis, exam->text));
}

const char *exam_why_threads_stay(const struct examination *exam)
{
	const struct analysis *analysis = exam->analysis;
	const struct device *device = analysis->workload->device;
	const double idle = fmax(analysis->capacity[analysis->far].cores, 0),
		     needed = analysis->cores - analysis->cores_on[analysis->far];
	struct idset cpus = remedy_cpus(analysis, analysis->far);
	const int allowed = idset_count(&cpus);

	idset_free(&cpus);
	if (!allowed)
		return arena_printf(exam->text, "node %d has no CPU that its threads may use",
				    exam->far);
	if (device && device->node == exam->home)
		return arena_printf(exam->text, "its threads belong beside %s", device->name);
	if (remedy_move_threads(analysis, analysis->far, exam->text).possible ||
	    analysis_if_nothing_follows(analysis, analysis->far) > analysis->remote)
		return "to move its threads would gain too little";
	return arena_printf(
		exam->text, "node %d has %.1f idle CPUs for the %.1f that it would need", exam->far,
		fmin(idle, fmax(allowed - analysis->cores_on[analysis->far], 0)), needed);
}

double exam_rate(const struct examination *exam, enum vm_counter counter)
{
	const struct snapshot *snapshot = exam->analysis->snapshot;

	return snapshot->machine.intervals && snapshot->census.balancing == BALANCING_ON
		       ? snapshot->machine.counts[counter] * snapshot->intervals /
				 snapshot->machine.intervals / snapshot->seconds
		       : NAN;
}
