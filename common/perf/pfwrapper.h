/* perf_event_open(2): the events of a plan on one CPU or one thread, feeding one ring. */
#pragma once

#include "common/perf/fault_runs.h"
#include "common/perf/record.h"
#include "common/perf/ring.h"
#include "common/platform.h"

/* What to watch: a CPU, or a thread. The other is -1. */
struct pf_where {
	int cpu, tid;
};

struct pf_event {
	int fd;	   /* -1 if it is not open. */
	int error; /* The errno of a planned event that did not open. */
	uint64_t id;
	struct perf_event_attr attr;
};

struct pf_stream {
	struct pf_where where;
	/*
	 * Reports forks, names, exits and code mappings, and owns the ring. It raises no
	 * interrupts, so it stays on while the others are off. A thread's sampling event does this
	 * job too.
	 */
	struct pf_event sideband;
	struct pf_event events[MEASURE_COUNT];
	struct pf_event leader; /* Of the sampling event, where it needs one. */
	struct pf_event twin;	/* The same. Its samples pass for those of that event. */
	struct raw_reader raw;
	struct ring ring;
	struct fault_runs *faults; /* If the ring takes nothing but page faults: what reads it. */
};

struct pf_reading {
	uint64_t count, enabled_ns, running_ns;
};

/* An event of a plan as it is on one CPU, which differs on a hybrid processor. */
struct event_plan pf_event_on(const struct plan *plan, enum measure measure, int cpu);
/* The attr with which an event of a plan is opened. */
struct perf_event_attr pf_attr(const struct event_plan *plan, struct pf_where where,
			       uint64_t period);

/* Opens one event from its attr. `leader` is a descriptor, or -1. Returns 0 or a negative errno. */
int pf_open_event(struct pf_event *event, struct pf_where where, int leader);

/*
 * Opens the events, switched off. Fails only if the sampling event or the sideband does; a
 * thread gets no counters. Returns 0 or a negative errno.
 */
int pf_open(struct pf_stream *stream, const struct plan *plan, struct pf_where where,
	    const uint64_t periods[MEASURE_COUNT], size_t ring_bytes);
/* Maps the ring. -EPERM means that the limit on locked memory is reached. */
int pf_map(struct pf_stream *stream);
void pf_close(struct pf_stream *stream);

/* Readable when the ring is a quarter full. */
int pf_poll_fd(const struct pf_stream *stream);
void pf_switch(const struct pf_stream *stream, bool on);
void pf_switch_one(const struct pf_stream *stream, enum measure measure, bool on);
int pf_set_period(const struct pf_stream *stream, enum measure measure, uint64_t period);
/* All zero for an event that is not open. */
struct pf_reading pf_read(const struct pf_event *event);
/* The change since `last`, which it updates. */
struct pf_reading pf_read_gain(const struct pf_event *event, struct pf_reading *last);

struct record_format pf_format(const struct pf_stream *stream,
			       const struct perf_event_header *record);
