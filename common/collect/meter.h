/* One CPU's account: what its events delivered, what they missed, and at what periods. */
#pragma once

#include "common/collect/budget.h"
#include "common/perf/pfwrapper.h"
#include "common/sys/cpuload.h"

struct meter_event {
	struct pace pace;
	struct pace_step step;
	struct pf_reading reading; /* At the start of the interval. */
	uint64_t throttled_at, throttled_ns;
	uint64_t samples, periods; /* Delivered in this interval. */
	/* Ticks do not carry a changed period, so the one before the change is kept here. */
	uint64_t old_period, changed_at;
};

struct meter {
	int node;
	bool known; /* It is online, or has been. */
	bool online, on;
	bool was_on;			/* At some time in this interval. */
	bool ticking;			/* MEASURE_TICKS is on too. */
	bool steady;			/* It has been on for the whole interval. */
	uint64_t worked_at, outside_at; /* The last sample in scope, and the last outside. */
	struct meter_event events[MEASURE_COUNT];

	/* In this interval. */
	struct cpu_rest rest;
	uint64_t records, lost;
	bool overflowed;
	double clock_hz; /* As last measured, or 0. */
};

/* Counts an event from this CPU, and corrects a tick's period. */
void meter_take(struct meter *meter, struct event *event, bool ticks);

/* Reads the stream's events, if there is one, and starts a new interval. */
struct cpu_report meter_report(struct meter *meter, const struct pf_stream *stream,
			       struct cpu_rest rest, uint64_t start, uint64_t now);
/* The share of an event's occurrences that the delivered samples stand for. */
float meter_coverage(const struct meter *meter, enum measure measure, struct pf_reading gain,
		     uint64_t length_ns);
