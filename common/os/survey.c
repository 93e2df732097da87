#include "common/os/survey.h"

#include "common/os/nodes.h"
#include "common/os/source.h"
#include "common/util/clock.h"
#include "common/util/file.h"

#include <errno.h>
#include <limits.h>

/* Long enough for events that take turns to have had one. */
#define TRIAL_NS (100 * NS_PER_MS)

static void try_source(struct source_finding *finding)
{
	struct source source = { .plan = finding->plan };
	struct pf_stream stream;

	finding->error = -source_try(&source, &stream, &finding->reason);
	finding->per_thread = source.per_thread;
	if (finding->error) {
		finding->usable = false;
		finding->events[MEASURE_MEMORY] =
			(struct event_finding){ STATE_REFUSED, finding->error };
		return;
	}

	pf_switch(&stream, true);
	for (const uint64_t end = clock_now() + TRIAL_NS; clock_now() < end;)
		continue;
	for (int measure = 0; measure < MEASURE_COUNT; measure++) {
		struct event_finding *event = &finding->events[measure];

		if (event->state == STATE_ABSENT)
			continue;
		if (stream.events[measure].fd < 0)
			*event = (struct event_finding){ STATE_REFUSED,
							 source.per_thread
								 ? EACCES
								 : stream.events[measure].error };
		else
			event->state =
				pf_read(&stream, measure).running_ns ? STATE_RUNS : STATE_STARVED;
	}
	pf_close(&stream);
}

int survey_run(struct survey *survey, const struct platform *platform, const char *root,
	       struct error *error)
{
	int status;

	*survey = (struct survey){ .capture = *root };
	status = nodes_read(&survey->topology, root, error);
	if (status)
		return status;
	survey->processor = platform->describe(root);
	survey->kernel = file_read("%s/proc/sys/kernel/osrelease", root);
	survey->paranoid = file_number(LLONG_MIN, "%s/proc/sys/kernel/perf_event_paranoid", root);
	survey->balancing = nodes_read_balancing(root);

	for (const char *const *name = platform->sources; *name; name++) {
		struct source_finding finding = { .name = *name };

		finding.usable = platform->plan(*name, root, &(struct wishes){ 0 }, &finding.plan,
						&finding.reason) == 0;
		for (int measure = 0; finding.usable && measure < MEASURE_COUNT; measure++)
			if (finding.plan.events[measure].name)
				finding.events[measure].state = STATE_PLANNED;
		if (finding.usable && !survey->capture)
			try_source(&finding);
		if (finding.usable && !survey->chosen)
			survey->chosen = *name;
		vec_add(&survey->sources, finding);
	}
	return 0;
}

void survey_free(struct survey *survey)
{
	free(survey->processor);
	free(survey->kernel);
	topology_free(&survey->topology);
	vec_free(&survey->sources);
}
