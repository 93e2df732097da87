/* Keeps every CPU's events within the budget, and follows CPUs as they come and go. */
#pragma once

#include "common/collect/governor.h"
#include "common/collect/meter.h"
#include "common/perf/streams.h"
#include "common/util/log.h"

struct pacer {
	struct streams *streams;
	struct budget budget;
	struct governor governor;
	const struct log *log;
	VEC(struct meter) meters; /* By CPU. */
	struct cpuload load;	  /* At the last step that read it. */
	uint64_t started_at, stepped_at, loaded_at, governed_at, interval_start;
	double clock_hz; /* For CPUs whose own has not been measured. */
	bool overflowed; /* A ring was found full. Its reader resets it. */
};

/* Sets the first periods and the ring size; call it before streams_open(), and for a new plan. */
void pacer_init(struct pacer *pacer);
void pacer_free(struct pacer *pacer);

/* Opens the CPUs that are online and closes the others. */
void pacer_set_online(struct pacer *pacer, const struct topology *topology);
/* Closes every CPU, for pacer_set_online() to open with a changed plan. */
void pacer_close_all(struct pacer *pacer);
/* Samples these CPUs and leaves the others alone. */
void pacer_set_sampled(struct pacer *pacer, const struct idset *cpus);
/* The first interval starts now. */
void pacer_begin(struct pacer *pacer);

/* For each event: the first before the tracker has seen it, the second after. */
void pacer_count(struct pacer *pacer, struct event *event);
void pacer_credit(struct pacer *pacer, const struct event *event, bool in_scope);
/* Adjusts the periods to the events since the last step. */
void pacer_step(struct pacer *pacer);
/* As in struct census, by the readings at the end of the last interval. */
unsigned int pacer_silent_counters(const struct pacer *pacer);
/* Reports on every CPU, and starts a new interval. */
void pacer_end_interval(struct pacer *pacer, const struct sink *sink);
