#include "common/collect/collector.h"

#include "common/collect/cadence.h"
#include "common/collect/fault_watch.h"
#include "common/collect/follower.h"
#include "common/collect/pacer.h"
#include "common/collect/resolver.h"
#include "common/perf/traffic.h"
#include "common/probe/latency.h"
#include "common/sys/affinity.h"
#include "common/sys/nodes.h"
#include "common/sys/procfs.h"
#include "common/sys/surroundings.h"
#include "common/sys/vmstat.h"
#include "common/util/clock.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <unistd.h>

/* How often to look for what no event reports: affinity, hotplug, and unfollowed processes. */
#define POLL_EVERY_NS (NS_PER_S / 2)
/* A run that stays on gives back what a burst of processes has left. */
#define TRIM_INTERVALS 20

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
	struct fault_watch faults; /* Zeroed until first touches are wanted. */
	struct latency_probe *probe;
	struct traffic_meter traffic;
	bool meters_traffic;
	struct cadence cadence;
	struct scanner scanner;
	struct vmstat vmstat;
	bool wants_node_states, has_news;
	bool concluding; /* The run is ending, and cannot wait for a scan. */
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

	vec_each(node, &collector->topology.nodes)
		idset_merge(&collector->online, &node->cpus);
	if (!collector->config.all_cpus)
		nodes_read_cpus(&collector->quiet, "", "nohz_full");
	affinity_get(0, &collector->allowed);
	idset_filter(&collector->allowed, &collector->quiet, false);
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

	plan->origin.own_pid = getpid();
	surroundings_read(&plan->origin, "");
	if (collector->source.attachment != ATTACH_CPUS)
		return;
	plan->origin.abilities |= collector->meters_traffic ? CAN_METER_TRAFFIC : 0;
	plan->origin.no_ptrace = !procfs_may_inspect("");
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
				   collector->sink, config->stays_on };
	collector->cadence =
		(struct cadence){ scope_is_narrow(config->scope), config->budget_scale };
	/* Hardware events have periods to be adjusted, and a recording has to be kept written. */
	collector->cadence.may_slow = !collector->cadence.narrow && !config->observer.context &&
				      (collector->source.plan.origin.abilities & CAN_TELL_TIME ||
				       collector->source.attachment == ATTACH_NOTHING);
	collector->cadence.interval_ns = (uint64_t)(config->interval_s * NS_PER_S);
	collector->tracker =
		(struct tracker){ .scope = config->scope,
				  .sink = resolver_sink(&collector->resolver),
				  .own_only = collector->source.plan.origin.unprivileged,
				  .no_events = collector->source.attachment == ATTACH_NOTHING };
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

static int choose_source(struct collector *collector, struct error *error)
{
	const struct collector_config *config = &collector->config;
	struct origin *origin = &collector->source.plan.origin;
	const bool none = strcmp(config->source, "none") == 0;
	const int status = none ? 0
				: source_choose(&collector->source, config->platform,
						config->source, &config->settings, error);

	if (!none && (status != -ENO_SOURCE || !config->source_optional))
		return status;
	collector->source = (struct source){ .plan.origin = { "none", "nothing is sampled" } };
	origin->unprivileged = geteuid() && !procfs_may_inspect("");
	origin->no_ptrace = !geteuid() && !procfs_may_inspect("");
	if (!none)
		memcpy(origin->caveat, error->text, sizeof(origin->caveat) - 1);
	return 0;
}

int collector_open(struct collector **result, const struct collector_config *config,
		   struct error *error)
{
	struct collector *collector = xcalloc(1, sizeof(*collector));
	int status;

	collector->config = *config;
	status = choose_source(collector, error);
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
	scanner_free(&collector->scanner);
	vmstat_free(&collector->vmstat);
	traffic_close(&collector->traffic);
	fault_watch_free(&collector->faults);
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
	AUTO_FREE struct idset cpus = { 0 };

	collector->tracker.changed = false;
	if (collector->source.attachment == ATTACH_NOTHING)
		return;
	if (collector->source.attachment == ATTACH_THREADS) {
		follower_look(&collector->follower);
		return;
	}
	if (scope_is_narrow(collector->config.scope))
		tracker_scope_cpus(&collector->tracker, &cpus, idset_count(&collector->online));
	else
		subtract(&cpus, &collector->online, &collector->quiet);
	pacer_set_sampled(&collector->pacer, &cpus);
}

static void follow_hotplug(struct collector *collector)
{
	AUTO_FREE struct idset online = { 0 };
	struct topology topology;
	struct error ignored;

	if (nodes_read_cpus(&online, "", "online") && !idset_equal(&online, &collector->online) &&
	    nodes_read(&topology, "", &ignored) == 0) {
		topology_free(&collector->topology);
		collector->topology = topology;
		idset_free(&collector->online);
		idset_merge(&collector->online, &online);
	}
	pacer_set_online(&collector->pacer, &collector->topology);
}

void collector_begin(struct collector *collector)
{
	const struct collector_config *config = &collector->config;

	collector_request(collector, &config->machine);
	pacer_set_online(&collector->pacer, &collector->topology);
	sample_scope(collector);
	collector->interval_start = clock_now();
	if (collector->source.attachment == ATTACH_NOTHING)
		collector->polled_at = collector->interval_start;
	tracker_begin(&collector->tracker);
	pacer_begin(&collector->pacer);
	/* Its misses show that the counters work, so it starts once they run. */
	if (collector->source.attachment != ATTACH_NOTHING)
		collector->probe = latency_start(
			config->platform, &collector->topology, &collector->allowed,
			collector_origin(collector)->abilities & (CAN_TELL_TIME | CAN_ADD_TICKS),
			collector->cadence.interval_ns);
	traffic_read(&collector->traffic);
	if (collector->wants_node_states)
		vmstat_report(&collector->vmstat, "", &collector->topology, NULL);
}

/* Names and threads alone are for the rows that have figures, and idle processes have none. */
static void start_scan(struct collector *collector)
{
	const struct inventory_request *request = &collector->scanner.request;
	AUTO_FREE struct numbers pids = { 0 }, gone = { 0 };

	if (request->carries)
		tracker_take_changes(&collector->tracker, &pids, &gone);
	else if (request->focus)
		vec_add(&pids.list, request->focus);
	else if ((request->parts | request->background_parts) & INVENTORY_MEMORY)
		tracker_list(&collector->tracker, &pids,
			     request->skips_idle ? LISTED_EVER_ACTIVE : LISTED_ALL);
	else
		tracker_list(&collector->tracker, &pids, LISTED_ACTIVE);
	scanner_start(&collector->scanner, &collector->topology, &pids, &gone);
}

static void collect_inventory(struct collector *collector, bool wait)
{
	const bool was_lacking = scanner_is_lacking(&collector->scanner);
	struct inventory *inventory = scanner_collect(&collector->scanner, wait);

	if (!inventory)
		return;
	collector->has_news |= was_lacking && collector->scanner.request.parts;
	sink_put(&collector->sink, &(struct event){ .type = EVENT_INVENTORY,
						    .time = clock_now(),
						    .inventory = inventory });
}

/* Someone who has just opened a view does not wait for the end of the interval. */
static void scan_if_awaited(struct collector *collector)
{
	const struct scanner *scanner = &collector->scanner;

	collect_inventory(collector, false);
	if (!scanner->request.batch && scanner->request.parts && scanner_is_lacking(scanner) &&
	    scanner_is_due(scanner))
		start_scan(collector);
}

/*
 * The faults come first, so that none is known before the fork, exec or mapping that it followed.
 * The journal comes last, so that each allocation is known before the samples that follow it.
 */
static void gather_events(struct collector *collector)
{
	const uint64_t start = clock_now();
	struct eventbuf *faults =
		collector->faults.events ? faults_collect(collector->faults.events) : NULL;

	streams_collect(&collector->streams, &collector->events);
	if (faults)
		sequence_add(&collector->events, faults);
	if (collector->config.journal)
		journal_collect(collector->config.journal, start, clock_now(), &collector->events);
	sequence_order(&collector->events);
}

bool collector_round(struct collector *collector)
{
	const uint64_t now = clock_now(), used = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	const bool poll_due = now >= collector->polled_at + POLL_EVERY_NS;
	const struct observer *observer = &collector->config.observer;
	/* A long interval must not hold every process that has lived in it. */
	const bool sheds =
		collector->tracker.lists_changes && tracker_find_gone(&collector->tracker);

	collector->pacer.overflowed = false;
	gather_events(collector);
	if (observer->context)
		observer->begin_round(observer->context, clock_now());
	resolver_begin_round(&collector->resolver, &collector->events);
	vec_each(event, &collector->events.events) {
		if ((*event)->type >= EVENT_OBJECT) {
			tracker_take(&collector->tracker, *event);
			continue;
		}
		pacer_count(&collector->pacer, *event);
		pacer_credit(&collector->pacer, *event, tracker_take(&collector->tracker, *event));
	}
	resolver_end_round(&collector->resolver);
	if (sheds) {
		tracker_close_gone(&collector->tracker);
		model_shed(collector->model);
	}
	pacer_step(&collector->pacer);
	cadence_after_round(&collector->cadence,
			    &(struct round_report){ collector->events.events.count,
						    collector->resolver.samples,
						    collector->resolver.late,
						    clock_read(CLOCK_PROCESS_CPUTIME_ID) - used },
			    now);
	collector->resolver.samples = collector->resolver.late = 0;

	fault_watch_review(&collector->faults, &collector->events);
	if (poll_due) {
		collector->polled_at = now;
		follow_hotplug(collector);
		tracker_follow_cgroup(&collector->tracker);
		/* With no source, a process that ends before the interval does leaves no figure. */
		if (collector->source.attachment == ATTACH_THREADS ||
		    (collector->tracker.no_events && collector->cadence.narrow))
			tracker_rescan(&collector->tracker);
	}
	if (poll_due || collector->tracker.changed)
		sample_scope(collector);
	scan_if_awaited(collector);
	if (observer->context)
		observer->flush(observer->context);
	return !collector->pacer.overflowed;
}

uint64_t collector_rest_ns(const struct collector *collector)
{
	return collector->cadence.rest_ns;
}

struct snapshot *collector_snapshot(struct collector *collector, bool accumulate)
{
	const uint64_t now = clock_now();
	const struct interval_end end = { now - collector->interval_start,
					  clock_read(CLOCK_REALTIME), accumulate };
	const uint64_t boot_ns = clock_read(CLOCK_BOOTTIME);
	struct event census = { .type = EVENT_CENSUS, .time = now };
	struct snapshot *snapshot;

	collector->interval_start = now;
	census.census = tracker_end_interval(&collector->tracker);
	census.census.unsampled_threads = collector->follower.refused;
	if (collector->source.attachment == ATTACH_THREADS)
		census.census.watched_ns = follower_take_watched_ns(&collector->follower);
	census.census.balancing = nodes_read_balancing("");
	pacer_end_interval(&collector->pacer, &collector->sink);
	census.census.silent_counters = pacer_silent_counters(&collector->pacer);
	sink_put(&collector->sink, &census);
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
	if (collector->wants_node_states)
		vmstat_report(&collector->vmstat, "", &collector->topology, &collector->sink);
	if (!collector->concluding && scanner_is_due(&collector->scanner))
		start_scan(collector);
	collect_inventory(collector, !collector->concluding);
	collector->has_news = false;

	snapshot = model_close(collector->model, &end);
	snapshot->boot_ns = boot_ns;
	/* The few tasks that are kept lie scattered among the many that were freed. */
	if (accumulate ||
	    (collector->config.stays_on && collector->tracker.intervals % TRIM_INTERVALS == 0))
		malloc_trim(0);
	governor_review(&collector->pacer.governor, snapshot);
	if (collector->config.observer.review)
		collector->config.observer.review(collector->config.observer.reviewer, snapshot);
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
	collector->concluding = true;
	collector_round(collector);
	snapshot_release(collector_snapshot(collector, false));
}

void collector_focus(struct collector *collector, int pid, enum depth depth)
{
	model_set_depth(
		collector->model,
		MAX(depth, collector->config.observer.review ? DEPTH_OBJECTS : DEPTH_USUAL));
	collector->tracker.focus = pid;
	collector->pacer.governor.thrifty =
		!pid && (depth == DEPTH_SUMS || collector->config.stays_on);
}

static void watch_faults(struct collector *collector)
{
	const bool narrow = scope_is_narrow(collector->config.scope);
	struct fault_watch *watch = &collector->faults;
	int status;

	*watch = (struct fault_watch){ &collector->tracker, collector->config.platform->registers,
				       &collector->allowed,
				       collector->source.attachment == ATTACH_CPUS };
	subtract(&watch->cpus, &collector->online,
		 narrow ? &(struct idset){ 0 } : &collector->quiet);
	status = fault_watch_start(watch);
	if (!watch->privileged && collector->config.journal)
		journal_ask_for_reads(collector->config.journal);
	if (status)
		log_write(collector->config.log, LOG_NOTABLE, "Cannot sample page faults. %s.",
			  strerror(-status));
	else
		sink_put(&collector->sink,
			 &(struct event){
				 clock_now(), EVENT_OBJECT,
				 .object = { OBJECT_WATCHING,
					     WATCH_EVERY_FAULT |
						     (watch->privileged ? 0 : WATCH_USER_ONLY) } });
}

void collector_request(struct collector *collector, const struct machine_request *request)
{
	const bool recording = collector->config.observer.context;
	struct inventory_request inventory = request->inventory;

	/* The scan adds the large processes by itself, and knows of no scope or owner. */
	inventory.skips_idle &= !recording && !scope_is_narrow(collector->config.scope) &&
				!collector->tracker.own_only;
	inventory.carries &= inventory.skips_idle && !(inventory.parts & INVENTORY_SHARING);
	if (recording) {
		inventory.background_parts |= INVENTORY_RECORDED;
		inventory.focus = 0;
	}
	if (request->first_touches && !collector->faults.tracker &&
	    collector->source.attachment != ATTACH_NOTHING)
		watch_faults(collector);
	scanner_request(&collector->scanner, &inventory);
	collector->tracker.lists_changes = inventory.carries;
	/* Only a clock, on every CPU, is sure to meet a process that runs for long. */
	collector->tracker.trusts_samples = inventory.carries && !idset_count(&collector->quiet) &&
					    collector->source.attachment == ATTACH_CPUS &&
					    collector_origin(collector)->abilities & CAN_TELL_TIME;
	collector->tracker.all_threads = inventory.parts & INVENTORY_THREADS;
	collector->tracker.scans_names = inventory.parts & INVENTORY_NAMES;
	collector->has_news |=
		request->node_states && !collector->wants_node_states && collector->interval_start;
	collector->wants_node_states = request->node_states || recording;
	if (!collector->wants_node_states)
		vmstat_free(&collector->vmstat);
}

bool collector_has_news(const struct collector *collector)
{
	return collector->has_news;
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
