#include "common/collect/collector.h"

#include "common/collect/follower.h"
#include "common/collect/haste.h"
#include "common/collect/pacer.h"
#include "common/collect/resolver.h"
#include "common/perf/traffic.h"
#include "common/probe/latency.h"
#include "common/sys/affinity.h"
#include "common/sys/nodes.h"
#include "common/sys/procfs.h"
#include "common/util/clock.h"

#include <errno.h>
#include <inttypes.h>

/* How often to look for what no event reports: affinity, hotplug, and unfollowed processes. */
#define POLL_EVERY_NS (NS_PER_S / 2)

struct collector {
	struct collector_config config;
	struct topology topology;
	struct idset online;
	struct idset quiet;   /* The nohz_full CPUs. */
	struct idset allowed; /* For our own threads. */
	uint64_t interval_start, polled_at;

	struct source source;
	struct streams streams;
	struct sequence events;
	struct pacer pacer;
	struct tracker tracker;
	struct follower follower;
	struct resolver resolver;
	struct latency_probe *probe;
	struct traffic_meter traffic;
	bool meters_traffic;
	struct haste haste;
	struct model *model;
	struct sink sink;
};

static void subtract(struct idset *result, const struct idset *set, const struct idset *less)
{
	idset_each(cpu, set)
		if (!idset_has(less, cpu))
			idset_add(result, cpu);
}

static void read_cpu_sets(struct collector *collector)
{
	struct idset ours = { 0 };

	vec_each(node, &collector->topology.nodes)
		idset_merge(&collector->online, &node->cpus);
	if (!collector->config.all_cpus)
		nodes_read_cpus(&collector->quiet, "", "nohz_full");
	affinity_get(0, &ours);
	subtract(&collector->allowed, &ours, &collector->quiet);
	idset_free(&ours);
}

static void take_resolved(void *context, const struct event *event)
{
	struct collector *collector = context;
	const struct observer *observer = &collector->config.observer;

	if (observer->context)
		observer->take(observer->context, event);
	governor_take(&collector->pacer.governor, event);
	model_take(collector->model, event);
}

/* What holds for every plan of this run. */
static void complete_plan(struct collector *collector)
{
	struct plan *plan = &collector->source.plan;

	if (collector->source.attachment != ATTACH_CPUS)
		return;
	plan->origin.abilities |= collector->meters_traffic ? CAN_METER_TRAFFIC : 0;
	plan->origin.no_ptrace = !procfs_may_inspect();
	/* For the whole machine, programs that map at a high rate would fill the rings. */
	plan->data_mappings = scope_is_narrow(collector->config.scope);
}

static int open_stages(struct collector *collector, struct error *error)
{
	const struct collector_config *config = &collector->config;
	const struct topology *topology = &collector->topology;
	int status;

	if (collector->source.attachment == ATTACH_CPUS)
		collector->meters_traffic =
			traffic_open(&collector->traffic, config->platform, "") == 0;
	complete_plan(collector);
	collector->model = model_new(topology, &collector->source.plan.origin);
	collector->sink = (struct sink){ take_resolved, collector };
	if (config->observer.context)
		config->observer.describe(config->observer.context, &collector->source.plan,
					  topology);
	collector->resolver =
		(struct resolver){ config->platform, topology, collector->source.plan.data_mappings,
				   collector->sink };
	collector->haste = (struct haste){ scope_is_narrow(config->scope), config->budget_scale };
	collector->tracker =
		(struct tracker){ .scope = config->scope,
				  .sink = resolver_sink(&collector->resolver),
				  .own_only = collector->source.attachment == ATTACH_THREADS };
	collector->streams =
		(struct streams){ .source = &collector->source, .allowed = &collector->allowed };
	collector->follower = (struct follower){ .streams = &collector->streams,
						 .tracker = &collector->tracker,
						 .topology = topology };
	collector->pacer = (struct pacer){
		.streams = &collector->streams,
		.log = config->log,
		.governor = { .topology = topology, .interval_s = config->interval_s },
		.budget = { config->budget_scale, scope_is_narrow(config->scope),
			    MAX(topology_cpu_count(topology), 1), config->settings.stack_bytes },
	};
	pacer_init(&collector->pacer);

	/* The rings come first, so that no process is born between them and the look at /proc. */
	status = streams_open(&collector->streams, topology, error);
	return status ? status : tracker_start(&collector->tracker, error);
}

int collector_open(struct collector **result, const struct collector_config *config,
		   struct error *error)
{
	struct collector *collector = xcalloc(1, sizeof(*collector));
	int status = 0;

	collector->config = *config;
	if (config->source)
		status = source_choose(&collector->source, config->platform, config->source,
				       &config->settings, error);
	if (status == 0)
		status = nodes_read(&collector->topology, "", error);
	if (status == 0) {
		read_cpu_sets(collector);
		status = open_stages(collector, error);
	}
	if (status)
		collector_free(collector);
	else
		*result = collector;
	return status;
}

void collector_free(struct collector *collector)
{
	latency_stop(collector->probe);
	traffic_close(&collector->traffic);
	follower_free(&collector->follower);
	streams_close(&collector->streams);
	pacer_free(&collector->pacer);
	tracker_free(&collector->tracker);
	resolver_free(&collector->resolver);
	model_free(collector->model);
	vec_free(&collector->events.events);
	topology_free(&collector->topology);
	idset_free(&collector->online);
	idset_free(&collector->quiet);
	idset_free(&collector->allowed);
	free(collector);
}

const struct origin *collector_origin(const struct collector *collector)
{
	return &collector->source.plan.origin;
}

/* Naming a process that runs on a nohz_full CPU is asking for that CPU. */
static void sample_scope(struct collector *collector)
{
	struct idset cpus = { 0 };

	collector->tracker.changed = false;
	if (collector->source.attachment == ATTACH_THREADS) {
		follower_look(&collector->follower);
		return;
	}
	if (scope_is_narrow(collector->config.scope))
		tracker_scope_cpus(&collector->tracker, &cpus, idset_count(&collector->online));
	else
		subtract(&cpus, &collector->online, &collector->quiet);
	pacer_set_sampled(&collector->pacer, &cpus);
	idset_free(&cpus);
}

static void follow_hotplug(struct collector *collector)
{
	struct idset online = { 0 };
	struct topology topology;
	struct error ignored;

	if (nodes_read_cpus(&online, "", "online") && !idset_equal(&online, &collector->online) &&
	    nodes_read(&topology, "", &ignored) == 0) {
		topology_free(&collector->topology);
		collector->topology = topology;
		idset_free(&collector->online);
		idset_merge(&collector->online, &online);
	}
	idset_free(&online);
	pacer_set_online(&collector->pacer, &collector->topology);
}

void collector_begin(struct collector *collector)
{
	const struct collector_config *config = &collector->config;

	collector->probe =
		latency_start(config->platform, &collector->topology, &collector->allowed);
	pacer_set_online(&collector->pacer, &collector->topology);
	sample_scope(collector);
	collector->interval_start = clock_now();
	tracker_begin(&collector->tracker);
	pacer_begin(&collector->pacer);
	traffic_read(&collector->traffic);
}

bool collector_round(struct collector *collector)
{
	const uint64_t now = clock_now(), used = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	const bool poll_due = now >= collector->polled_at + POLL_EVERY_NS;
	const struct observer *observer = &collector->config.observer;

	collector->pacer.overflowed = false;
	streams_collect(&collector->streams, &collector->events);
	if (observer->context)
		observer->begin_round(observer->context, clock_now());
	resolver_begin_round(&collector->resolver, &collector->events);
	vec_each(event, &collector->events.events) {
		pacer_count(&collector->pacer, *event);
		pacer_credit(&collector->pacer, *event, tracker_take(&collector->tracker, *event));
	}
	resolver_end_round(&collector->resolver);
	pacer_step(&collector->pacer);
	haste_after_round(&collector->haste,
			  &(struct round_report){ collector->events.events.count,
						  collector->resolver.samples,
						  collector->resolver.late,
						  clock_read(CLOCK_PROCESS_CPUTIME_ID) - used },
			  now);
	collector->resolver.samples = collector->resolver.late = 0;

	if (poll_due) {
		collector->polled_at = now;
		follow_hotplug(collector);
		tracker_follow_cgroup(&collector->tracker);
		if (collector->source.attachment != ATTACH_CPUS)
			tracker_rescan(&collector->tracker);
	}
	if (poll_due || collector->tracker.changed)
		sample_scope(collector);
	if (observer->context)
		observer->flush(observer->context);
	return !collector->pacer.overflowed;
}

uint64_t collector_rest_ns(const struct collector *collector)
{
	return collector->haste.rest_ns;
}

struct snapshot *collector_snapshot(struct collector *collector, bool accumulate)
{
	const uint64_t now = clock_now();
	const struct interval_end end = { now - collector->interval_start,
					  clock_read(CLOCK_REALTIME), accumulate };
	struct event census = { .type = EVENT_CENSUS, .time = now };
	struct snapshot *snapshot;

	collector->interval_start = now;
	/* With no events, only /proc tells of new processes and names. */
	collector->tracker.missed |= collector->source.attachment == ATTACH_NOTHING;
	census.census = tracker_end_interval(&collector->tracker);
	census.census.unsampled_threads = collector->follower.refused;
	if (collector->source.attachment == ATTACH_THREADS)
		census.census.watched_ns = follower_take_watched_ns(&collector->follower);
	census.census.balancing = nodes_read_balancing("");
	sink_put(&collector->sink, &census);
	pacer_end_interval(&collector->pacer, &collector->sink);
	vec_each(node, &collector->topology.nodes) {
		/* Memory can come online on a node that had none. */
		node->memory = nodes_read_memory("", node->id);
		sink_put(&collector->sink, &(struct event){ .type = EVENT_MEMORY,
							    .time = now,
							    .memory = { node->id, node->memory } });
	}
	traffic_read(&collector->traffic);
	traffic_report(&collector->traffic, &collector->topology, &collector->sink);
	latency_harvest(collector->probe, &collector->sink);
	resolver_tidy(&collector->resolver);

	snapshot = model_close(collector->model, &end);
	governor_review(&collector->pacer.governor, snapshot);
	if (collector->config.observer.context) {
		collector->config.observer.end_interval(collector->config.observer.context, &end);
		snapshot->last =
			!collector->config.observer.flush(collector->config.observer.context);
	}
	log_write(collector->config.log, LOG_EVERYTHING,
		  "Interval of %.3f s: %" PRIu64 " samples, %" PRIu64 " lost, %" PRIu64
		  " throttled",
		  snapshot->seconds, snapshot->counts.total, snapshot->counts.lost,
		  snapshot->counts.throttled);
	return snapshot;
}

void collector_conclude(struct collector *collector)
{
	if (!collector->config.observer.context)
		return;
	collector_round(collector);
	snapshot_release(collector_snapshot(collector, false));
}

void collector_focus(struct collector *collector, int pid, enum depth depth)
{
	model_set_depth(collector->model, MAX(depth, DEPTH_USUAL));
	collector->tracker.focus = pid;
	collector->pacer.governor.thrifty = !pid && depth == DEPTH_SUMS;
}

bool collector_would_retune(const struct collector *collector, struct extra_events extras)
{
	const unsigned int abilities = collector_origin(collector)->abilities;
	const struct extra_events now = collector->config.settings.extras;

	/* A recording has one set of events. */
	return collector->source.attachment == ATTACH_CPUS && !collector->config.observer.context &&
	       ((extras.every_level != now.every_level && abilities & CAN_FILTER) ||
		(extras.cache_events != now.cache_events && abilities & CAN_WATCH_CACHES));
}

void collector_retune(struct collector *collector, struct extra_events extras)
{
	struct collector_config *config = &collector->config;
	struct source source;
	struct error error;

	config->settings.extras = extras;
	if (source_choose(&source, config->platform, collector_origin(collector)->source,
			  &config->settings, &error)) {
		log_write(config->log, LOG_NOTABLE, "%s", error.text);
		return;
	}
	pacer_close_all(&collector->pacer);
	memcpy(source.plan.origin.caveat, collector_origin(collector)->caveat,
	       sizeof(source.plan.origin.caveat));
	collector->source = source;
	complete_plan(collector);
	pacer_init(&collector->pacer);
	model_set_origin(collector->model, collector_origin(collector));
	pacer_set_online(&collector->pacer, &collector->topology);
	sample_scope(collector);
}
