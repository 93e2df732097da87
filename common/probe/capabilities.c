#include "common/probe/capabilities.h"

#include "common/perf/source.h"
#include "common/perf/traffic.h"
#include "common/sys/nodes.h"
#include "common/sys/procfs.h"
#include "common/util/clock.h"

#include <limits.h>

/* Long enough for events that take turns to have had one. */
#define TRIAL_NS (100 * NS_PER_MS)

static void try_source(struct source_finding *finding)
{
	struct source source = { .plan = finding->plan };
	struct pf_stream stream;

	finding->verdict.error = -source_try(&source, &stream, &finding->verdict.reason);
	finding->per_thread = source.attachment == ATTACH_THREADS;
	if (finding->verdict.error) {
		finding->verdict.available = false;
		finding->events[MEASURE_MEMORY] =
			(struct event_finding){ STATE_REFUSED, finding->verdict.error };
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
							 source.attachment == ATTACH_THREADS
								 ? EACCES
								 : stream.events[measure].error };
		else
			event->state = pf_read(&stream.events[measure]).running_ns ? STATE_RUNS
										   : STATE_STARVED;
	}
	pf_close(&stream);
}

static struct availability try_feature(const struct platform *platform, const char *root,
				       const struct feature *feature)
{
	struct availability verdict = { .name = feature->name };
	struct source source = { 0 };
	struct pf_stream stream;

	if (platform->plan(feature->source, root, &feature->settings, &source.plan,
			   &verdict.reason))
		return verdict;
	if (feature->ability & ~source.plan.origin.abilities) {
		error_blame(error_set(&verdict.reason, 0,
				      "this machine has no counters whose codes are known"),
			    &verdict.reason, "processor", NULL);
		return verdict;
	}
	if (!*root)
		verdict.error = -source_try(&source, &stream, &verdict.reason);
	verdict.available = !verdict.error;
	if (!*root && verdict.available)
		pf_close(&stream);
	return verdict;
}

static struct source_finding find_source(const struct platform *platform, const char *root,
					 const struct event_settings *settings, const char *name)
{
	struct source_finding finding = { .verdict.name = name };
	struct availability *verdict = &finding.verdict;
	const int status = platform->plan(name, root, settings, &finding.plan, &verdict->reason);

	verdict->available = status == 0;
	for (int measure = 0; verdict->available && measure < MEASURE_COUNT; measure++)
		if (finding.plan.events[measure].name)
			finding.events[measure].state = STATE_PLANNED;
	if (verdict->available && !*root)
		try_source(&finding);
	for (const struct feature *feature = platform->features; feature->name; feature++)
		if (strcmp(feature->source, name) == 0 && status != -ENODEV && !verdict->error)
			vec_add(&finding.features, try_feature(platform, root, feature));
	return finding;
}

static struct availability try_bandwidth(const struct platform *platform, const char *root)
{
	struct traffic_meter meter;
	const int status = traffic_open(&meter, platform, root);
	struct availability verdict = { .name = meter.pmu, .available = status == 0 };
	struct error *reason = &verdict.reason;

	traffic_close(&meter);
	if (!meter.pmu) {
		error_blame(error_set(reason, 0, "no PMU of the memory controllers is known here"),
			    reason, *platform->sources ? "kernel" : "processor",
			    *platform->sources ? "on bare metal, load amd_uncore or intel_uncore"
					       : NULL);
	} else if (status) {
		verdict.error = -status;
		error_blame(error_set(reason, 0, "its counters do not open"), reason,
			    status == -EACCES ? "permissions" : "kernel",
			    status == -EACCES ? "run as root" : NULL);
	}
	return verdict;
}

int capabilities_probe(struct capabilities *capabilities, const struct platform *platform,
		       const char *root, const struct event_settings *settings, struct error *error)
{
	int status;

	*capabilities = (struct capabilities){ .capture = *root };
	status = nodes_read(&capabilities->topology, root, error);
	if (status)
		return status;
	capabilities->processor = platform->describe(root);
	capabilities->warnings = platform->warn(root);
	capabilities->kernel = file_read("%s/proc/sys/kernel/osrelease", root);
	capabilities->paranoid = procfs_kernel_setting(root, "perf_event_paranoid", LLONG_MIN);
	capabilities->balancing = nodes_read_balancing(root);
	capabilities->bandwidth = try_bandwidth(platform, root);

	for (size_t i = 0; platform->sources[i]; i++) {
		vec_add(&capabilities->sources,
			find_source(platform, root, settings, platform->sources[i]));
		if (!capabilities->chosen && i < platform->automatic &&
		    vec_last(&capabilities->sources)->verdict.available)
			capabilities->chosen = platform->sources[i];
	}
	return 0;
}

void capabilities_free(struct capabilities *capabilities)
{
	free(capabilities->processor);
	free(capabilities->kernel);
	free(capabilities->warnings);
	vec_each(source, &capabilities->sources)
		vec_free(&source->features);
	topology_free(&capabilities->topology);
	vec_free(&capabilities->sources);
}
