#include "common/collect/pacer.h"

#include "common/util/clock.h"

#include <inttypes.h>

/* A CPU counts as at work for this long after a sample. */
#define ACTIVE_NS NS_PER_S
/* /proc/stat is costly on a large machine, so once the periods have settled it is read less. */
#define SETTLING_NS NS_PER_S
#define LOAD_EVERY_NS (NS_PER_S / 2)
#define GOVERN_EVERY_NS (NS_PER_S / 2)

static const struct plan *plan_of(const struct pacer *pacer)
{
	return &pacer->streams->source->plan;
}

static bool uses_ticks(const struct pacer *pacer)
{
	return plan_of(pacer)->origin.abilities & CAN_TELL_TIME;
}

static struct pace first_pace(const struct pacer *pacer, enum measure measure)
{
	const struct plan *plan = plan_of(pacer);

	if (!plan->events[measure].name)
		return (struct pace){ 0 };
	return pace_start(&plan->events[measure],
			  budget_rate(&pacer->budget, plan, measure, pacer->budget.cpus));
}

void pacer_init(struct pacer *pacer)
{
	for (int measure = 0; measure < MEASURE_COUNT; measure++)
		pacer->streams->periods[measure] = first_pace(pacer, measure).period;
	pacer->governor.plan = plan_of(pacer);
	pacer->governor.budget = &pacer->budget;
	if (!pacer->streams->ring_bytes)
		pacer->streams->ring_bytes = budget_ring_bytes(&pacer->budget);
	if (!pacer->clock_hz && plan_of(pacer)->origin.abilities & CAN_TELL_LEVEL)
		pacer->clock_hz = cpuload_reported_clock("");
}

void pacer_free(struct pacer *pacer)
{
	governor_free(&pacer->governor);
	vec_free(&pacer->meters);
	vec_free(&pacer->load.cpus);
}

static struct pf_stream *stream_of(const struct pacer *pacer, const struct meter *meter)
{
	if (pacer->streams->source->attachment != ATTACH_CPUS)
		return NULL;
	return streams_get(pacer->streams, (int)(meter - pacer->meters.items));
}

static void bring_online(struct pacer *pacer, int cpu, const struct node *node)
{
	const enum attachment attachment = pacer->streams->source->attachment;
	struct meter *meter = &pacer->meters.items[cpu];
	const bool closed = attachment == ATTACH_CPUS && !stream_of(pacer, meter);

	if (closed && streams_reattach(pacer->streams, cpu, node) == 0)
		log_write(pacer->log, LOG_NOTABLE, "CPU %d is sampled again", cpu);
	if (meter->online && !closed)
		return;
	*meter = (struct meter){ .node = node->id,
				 .known = true,
				 .online = true,
				 .on = attachment == ATTACH_THREADS,
				 .rest = meter->rest };
	for (int measure = 0; measure < MEASURE_COUNT; measure++) {
		meter->events[measure].pace = first_pace(pacer, measure);
		if (plan_of(pacer)->events[measure].name)
			meter->events[measure].pace.period = pacer->streams->periods[measure];
	}
}

void pacer_set_online(struct pacer *pacer, const struct topology *topology)
{
	AUTO_FREE struct idset online = { 0 };

	vec_each(node, &topology->nodes) {
		idset_each(cpu, &node->cpus) {
			vec_extend(&pacer->meters, (size_t)cpu + 1);
			bring_online(pacer, cpu, node);
		}
		idset_merge(&online, &node->cpus);
	}
	for (int cpu = 0; cpu < (int)pacer->meters.count; cpu++) {
		struct meter *meter = &pacer->meters.items[cpu];

		if (!meter->online || idset_has(&online, cpu))
			continue;
		log_write(pacer->log, LOG_NOTABLE, "CPU %d went offline", cpu);
		if (stream_of(pacer, meter))
			streams_detach(pacer->streams, cpu);
		meter->online = meter->on = meter->was_on = meter->steady = false;
	}
	pacer->budget.cpus = MAX(idset_count(&online), 1);
}

void pacer_close_all(struct pacer *pacer)
{
	vec_each(meter, &pacer->meters)
		if (stream_of(pacer, meter))
			streams_detach(pacer->streams, (int)(meter - pacer->meters.items));
	pacer->started_at = clock_now();
}

void pacer_set_sampled(struct pacer *pacer, const struct idset *cpus)
{
	vec_each(meter, &pacer->meters) {
		const struct pf_stream *stream = stream_of(pacer, meter);
		const bool wanted = idset_has(cpus, (int)(meter - pacer->meters.items));

		if (!stream || meter->on == wanted)
			continue;
		pf_switch(stream, wanted);
		pf_switch_one(stream, MEASURE_TICKS, false);
		meter->on = wanted;
		meter->was_on |= wanted;
		meter->ticking = false;
		meter->steady = false;
		meter->worked_at = clock_now();
	}
}

void pacer_begin(struct pacer *pacer)
{
	cpuload_read(&pacer->load, "");
	pacer->started_at = pacer->stepped_at = pacer->loaded_at = clock_now();
	pacer->interval_start = pacer->started_at;
	vec_each(meter, &pacer->meters) {
		meter->rest = cpuload_get(&pacer->load, (int)(meter - pacer->meters.items));
		meter->steady = meter->on;
	}
}

static struct meter *meter_of(const struct pacer *pacer, const struct event *event)
{
	return (size_t)event->cpu < pacer->meters.count ? &pacer->meters.items[event->cpu] : NULL;
}

void pacer_count(struct pacer *pacer, struct event *event)
{
	struct meter *meter = meter_of(pacer, event);

	if (meter)
		meter_take(meter, event, uses_ticks(pacer));
	if (event->type != EVENT_OVERFLOW)
		return;
	pacer->overflowed = true;
	/* A thread's ring: its loss will be told from whichever CPU the thread is on. */
	if (event->cpu == NO_CPU)
		vec_each(each, &pacer->meters)
			each->overflowed = true;
}

void pacer_credit(struct pacer *pacer, const struct event *event, bool in_scope)
{
	struct meter *meter = meter_of(pacer, event);

	if (!meter || event->type != EVENT_SAMPLE || event->pid <= 0)
		return;
	if (in_scope)
		meter->worked_at = event->time;
	else
		meter->outside_at = event->time;
}

static bool is_recent(uint64_t time, uint64_t now)
{
	return time + ACTIVE_NS > now;
}

static void step_event(struct pacer *pacer, struct meter *meter, enum measure measure, int active,
		       uint64_t now)
{
	const struct plan *plan = plan_of(pacer);
	const struct pf_stream *stream = stream_of(pacer, meter);
	struct meter_event *event = &meter->events[measure];
	/* A clock wakes an idle CPU. A counter costs nothing there, only under others' work. */
	const bool wasteful = (uses_ticks(pacer) && measure == MEASURE_MEMORY) ||
			      is_recent(meter->outside_at, now);
	const double rate =
		wasteful && !is_recent(meter->worked_at, now)
			? budget_idle_rate(&pacer->budget, plan, measure)
			: governor_rate(&pacer->governor, stream->where.cpu, measure, active);
	const uint64_t before = event->pace.period;

	if (stream->events[measure].fd < 0 ||
	    !pace_update(&event->pace, &plan->events[measure], rate, &event->step))
		return;
	if (pf_set_period(stream, measure, event->pace.period)) {
		event->pace.period = before;
		return;
	}
	event->old_period = before;
	event->changed_at = clock_now();
	log_write(pacer->log, LOG_EVERYTHING, "CPU %d: the period of %s is now %" PRIu64,
		  stream->where.cpu, plan->events[measure].name, event->pace.period);
}

static bool wants_load(const struct pacer *pacer, uint64_t now)
{
	return plan_of(pacer)->origin.abilities & (CAN_TELL_LEVEL | CAN_COUNT_ANY) &&
	       (now < pacer->started_at + SETTLING_NS || now >= pacer->loaded_at + LOAD_EVERY_NS);
}

void pacer_step(struct pacer *pacer)
{
	const uint64_t now = clock_now();
	struct cpuload load = { 0 };
	int active = 0;

	if (wants_load(pacer, now))
		cpuload_read(&load, "");
	vec_each(meter, &pacer->meters)
		active += meter->on && is_recent(meter->worked_at, now);
	if (now >= pacer->governed_at + GOVERN_EVERY_NS) {
		pacer->governed_at = now;
		governor_step(&pacer->governor, active);
	}

	vec_each(meter, &pacer->meters) {
		const int cpu = (int)(meter - pacer->meters.items);
		const uint64_t busy =
			cpuload_busy_ns(cpuload_get(&pacer->load, cpu), cpuload_get(&load, cpu));

		for (int measure = 0; measure < MEASURE_COUNT; measure++) {
			struct pace_step *step = &meter->events[measure].step;

			step->wall_s = (double)(now - pacer->stepped_at) / NS_PER_S;
			step->busy_s = (double)busy / NS_PER_S;
			if (meter->on && stream_of(pacer, meter))
				step_event(pacer, meter, measure, active, now);
			*step = (struct pace_step){ 0 };
		}
		if (meter->on && stream_of(pacer, meter) &&
		    meter->ticking != governor_wants_ticks(&pacer->governor, cpu)) {
			meter->ticking = !meter->ticking;
			pf_switch_one(stream_of(pacer, meter), MEASURE_TICKS, meter->ticking);
		}
	}
	pacer->stepped_at = now;
	if (load.cpus.count) {
		vec_free(&pacer->load.cpus);
		pacer->load = load;
		pacer->loaded_at = now;
	}
}

void pacer_end_interval(struct pacer *pacer, const struct sink *sink)
{
	const uint64_t now = clock_now();
	struct cpuload load = { 0 };

	cpuload_read(&load, "");
	for (int cpu = 0; cpu < (int)pacer->meters.count; cpu++) {
		struct meter *meter = &pacer->meters.items[cpu];
		struct event event = { .type = EVENT_CPU, .time = now, .cpu = cpu };

		if (!meter->known)
			continue;
		event.report = meter_report(meter, stream_of(pacer, meter), cpuload_get(&load, cpu),
					    pacer->interval_start, now);
		if (meter->on && !event.report.sampled)
			streams_detach(pacer->streams, cpu); /* pacer_set_online() opens it anew. */
		if (event.report.clock_hz > 0)
			pacer->clock_hz = event.report.clock_hz;
		event.report.clock_hz = pacer->clock_hz;
		sink_put(sink, &event);
	}
	pacer->interval_start = now;
	vec_free(&load.cpus);
}

/* The latency probe misses the caches from each node to each, so sound counters have seen fills. */
unsigned int pacer_silent_counters(const struct pacer *pacer)
{
	unsigned int ran = 0, counted = 0;

	vec_each(meter, &pacer->meters) {
		for (int measure = 0; measure < MEASURE_COUNT; measure++) {
			const struct pf_reading *reading = &meter->events[measure].reading;

			ran |= (unsigned int)(reading->running_ns > 0) << measure;
			counted |= (unsigned int)(reading->count > 0) << measure;
		}
	}
	return ran & ~counted & CAN_COUNT_ANY;
}
