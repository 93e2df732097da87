#include "common/collect/meter.h"

#include "common/util/clock.h"

#include <math.h>

/* /proc/stat counts in hundredths of a second, and waking from idle takes cycles of its own. */
#define CLOCK_BUSY_NS (300 * NS_PER_MS)
#define CLOCK_BUSY_SHARE 0.5
#define LEAST_COVERAGE 0.001
/* With fewer samples, what a counter has counted towards the next is too large a part. */
#define SAMPLES_TO_TRUST_COUNT 10

void meter_take(struct meter *meter, struct event *event, bool ticks)
{
	struct meter_event *counted;

	meter->records += event->type != EVENT_OVERFLOW;
	switch (event->type) {
	case EVENT_SAMPLE:
		counted = &meter->events[event->sample.measure];
		counted->step.samples++;
		counted->samples++;
		counted->periods += event->sample.period;
		if (ticks && event->sample.measure == MEASURE_MEMORY)
			event->sample.period = event->time < counted->changed_at
						       ? counted->old_period
						       : counted->pace.period;
		break;
	case EVENT_OVERFLOW:
		meter->overflowed = true;
		for (int measure = 0; measure < MEASURE_COUNT; measure++)
			meter->events[measure].step.lost = true;
		break;
	case EVENT_LOST:
		/* The kernel tells of a loss with its next record, perhaps intervals later. */
		meter->lost += meter->overflowed ? event->lost : 0;
		break;
	case EVENT_THROTTLE:
		meter->events[event->throttled].throttled_at = event->time;
		meter->events[event->throttled].step.throttled = true;
		break;
	case EVENT_UNTHROTTLE:
		counted = &meter->events[event->throttled];
		if (counted->throttled_at && event->time > counted->throttled_at)
			counted->throttled_ns += event->time - counted->throttled_at;
		counted->throttled_at = 0;
		break;
	default:
		break;
	}
}

float meter_coverage(const struct meter *meter, enum measure measure, struct pf_reading gain,
		     uint64_t length_ns)
{
	const struct meter_event *event = &meter->events[measure];
	double share = 1 - (double)event->throttled_ns / (double)MAX(length_ns, 1);

	if (gain.enabled_ns && !gain.running_ns)
		return 0;
	if (gain.enabled_ns)
		share *= (double)gain.running_ns / (double)gain.enabled_ns;
	/*
	 * A counter's own total also covers the part of a period that each change of it discards.
	 */
	if (measure != MEASURE_MEMORY && measure != MEASURE_TICKS && meter->steady && gain.count &&
	    event->samples >= SAMPLES_TO_TRUST_COUNT)
		share *= (double)event->periods / (double)gain.count;
	else if (meter->lost)
		share *= (double)meter->records / (double)(meter->records + meter->lost);
	return (float)CLAMP(share, LEAST_COVERAGE, MOST_COVERAGE);
}

static void measure_clock(struct meter *meter, const struct cpu_report *report,
			  struct pf_reading cycles)
{
	if (meter->steady && cycles.count && cycles.running_ns &&
	    !meter->events[MEASURE_CYCLES].throttled_ns && report->busy_ns >= CLOCK_BUSY_NS &&
	    (double)report->busy_ns >= CLOCK_BUSY_SHARE * (double)report->known_ns)
		meter->clock_hz = (double)cycles.count * (double)cycles.enabled_ns /
				  (double)cycles.running_ns / (double)report->busy_ns * NS_PER_S;
}

struct cpu_report meter_report(struct meter *meter, const struct pf_stream *stream,
			       struct cpu_rest rest, uint64_t start, uint64_t now)
{
	struct cpu_report report = {
		.node = meter->node,
		.online = meter->online,
		.sampled = meter->on || meter->was_on,
		.busy_ns = cpuload_busy_ns(meter->rest, rest),
		.known_ns = cpuload_span_ns(meter->rest, rest),
	};

	for (int measure = 0; measure < MEASURE_COUNT; measure++) {
		struct meter_event *event = &meter->events[measure];
		const bool absent = stream && stream->events[measure].fd < 0;
		struct pf_reading gain = { 0 };

		/* Reading interrupts the CPU, which one that is left alone must be spared. */
		if (stream && meter->on)
			gain = pf_read_gain(&stream->events[measure], &event->reading);
		if (event->throttled_at && event->throttled_at < now) {
			event->throttled_ns += now - event->throttled_at;
			event->throttled_at = 0;
		}
		report.coverage[measure] =
			absent ? 0 : meter_coverage(meter, measure, gain, now - start);
		if (measure == MEASURE_CYCLES)
			measure_clock(meter, &report, gain);
		/* A CPU that has been offline has silently lost its events for good. */
		if (measure == MEASURE_MEMORY && stream && meter->steady && !gain.enabled_ns)
			report.sampled = false;
		event->throttled_ns = event->samples = event->periods = 0;
	}
	report.clock_hz = meter->clock_hz;
	meter->rest = rest;
	meter->records = meter->lost = 0;
	meter->overflowed = false;
	meter->steady = meter->was_on = meter->on;
	return report;
}
