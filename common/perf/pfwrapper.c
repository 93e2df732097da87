#include "common/perf/pfwrapper.h"

#include "common/util/idset.h"
#include "common/util/pagesize.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Events that share a ring must agree on these, which end every record that is not a sample. */
#define IDENTITY_FIELDS \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

/* The share of the rate that a twin takes. At 500 a second, the two meet 19 times in a second. */
#define TWIN_SHARE 0.4809

static struct perf_event_attr with_basics(struct perf_event_attr attr)
{
	attr.size = sizeof(attr);
	attr.sample_type |= IDENTITY_FIELDS;
	attr.sample_id_all = 1;
	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	return attr;
}

static void add_sideband(struct perf_event_attr *attr, size_t ring_bytes)
{
	attr->task = attr->comm = attr->comm_exec = attr->mmap = attr->mmap2 = 1;
	attr->watermark = 1;
	attr->wakeup_watermark = (uint32_t)(ring_bytes / 4);
}

struct event_plan pf_event_on(const struct plan *plan, enum measure measure, int cpu)
{
	struct event_plan event = plan->events[measure];
	AUTO_FREE struct idset others = { 0 };

	idset_parse_list(&others, plan->other_cpus);
	if (idset_has(&others, cpu) && event.attr.type != PERF_TYPE_SOFTWARE) {
		event.attr.type = event.other.type;
		event.attr.config = event.other.config;
		event.attr.config1 = event.other.config1;
		event.leader = event.other.leader;
	}
	return event;
}

struct perf_event_attr pf_attr(const struct event_plan *plan, struct pf_where where,
			       uint64_t period)
{
	struct perf_event_attr attr = with_basics(plan->attr);

	attr.sample_period = period;
	attr.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.disabled = 1;
	/* Without privilege, only user mode may be watched. */
	attr.exclude_kernel |= where.cpu < 0;
	attr.exclude_hv |= where.cpu < 0;
	attr.exclude_callchain_kernel |= where.cpu < 0;
	return attr;
}

/* Only trying tells how precise a CPU can be, and which of the newer fields the kernel has. */
static bool ask_for_less(struct perf_event_attr *attr, int code)
{
	if (code == EOPNOTSUPP && attr->precise_ip > 1)
		attr->precise_ip--;
	else if (code == EINVAL && attr->sample_type & PERF_SAMPLE_WEIGHT_STRUCT)
		attr->sample_type ^= PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_WEIGHT;
	else if (code == EINVAL && attr->sample_type & SAMPLE_DATA_PAGE_SIZE)
		attr->sample_type ^= SAMPLE_DATA_PAGE_SIZE;
	else
		return false;
	return true;
}

int pf_open_event(struct pf_event *event, struct pf_where where, int leader)
{
	do {
		event->fd = (int)syscall(SYS_perf_event_open, &event->attr, where.tid, where.cpu,
					 leader, PERF_FLAG_FD_CLOEXEC);
		event->error = event->fd < 0 ? errno : 0;
	} while (ask_for_less(&event->attr, event->error));
	if (event->fd >= 0)
		ioctl(event->fd, PERF_EVENT_IOC_ID, &event->id);
	return -event->error;
}

static uint64_t period_at_share(uint64_t period, double share)
{
	return (uint64_t)((double)period / share);
}

static int open_source(struct pf_stream *stream, const struct event_plan *plan, uint64_t period)
{
	struct pf_event *event = &stream->events[MEASURE_MEMORY];
	const uint64_t leader = plan->leader;
	int status = 0;

	if (plan->twinned) {
		event->attr.sample_period = period_at_share(period, 1 - TWIN_SHARE);
		stream->twin.attr =
			pf_attr(plan, stream->where, period_at_share(period, TWIN_SHARE));
		status = pf_open_event(&stream->twin, stream->where, -1);
	} else if (leader) {
		stream->leader.attr = with_basics(
			(struct perf_event_attr){ .type = event->attr.type,
						  .config = leader,
						  .disabled = 1,
						  .exclude_guest = event->attr.exclude_guest });
		status = pf_open_event(&stream->leader, stream->where, -1);
	}
	return status ? status : pf_open_event(event, stream->where, stream->leader.fd);
}

int pf_open(struct pf_stream *stream, const struct plan *plan, struct pf_where where,
	    const uint64_t periods[MEASURE_COUNT], size_t ring_bytes)
{
	const struct event_plan source = pf_event_on(plan, MEASURE_MEMORY, where.cpu);
	const bool on_cpu = where.cpu >= 0;
	int status;

	*stream = (struct pf_stream){ .where = where,
				      .sideband.fd = -1,
				      .leader.fd = -1,
				      .twin.fd = -1,
				      .raw = plan->raw,
				      .ring.size = ring_bytes };
	for (int measure = 0; measure < MEASURE_COUNT; measure++) {
		const struct event_plan event = pf_event_on(plan, measure, where.cpu);

		stream->events[measure] =
			(struct pf_event){ .fd = -1,
					   .attr = pf_attr(&event, where, periods[measure]) };
	}
	stream->sideband.attr = with_basics((struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY });
	add_sideband(on_cpu ? &stream->sideband.attr : &stream->events[MEASURE_MEMORY].attr,
		     ring_bytes);
	stream->sideband.attr.mmap_data = plan->data_mappings;

	status = open_source(stream, &source, periods[MEASURE_MEMORY]);
	if (status == 0 && on_cpu)
		status = pf_open_event(&stream->sideband, where, -1);
	if (status) {
		pf_close(stream);
		return status;
	}
	for (int measure = MEASURE_RMA; on_cpu && measure < MEASURE_COUNT; measure++)
		if (plan->events[measure].name)
			pf_open_event(&stream->events[measure], where, -1);
	return 0;
}

static void close_event(struct pf_event *event)
{
	if (event->fd >= 0)
		close(event->fd);
	event->fd = -1;
}

int pf_poll_fd(const struct pf_stream *stream)
{
	return stream->sideband.fd >= 0 ? stream->sideband.fd : stream->events[MEASURE_MEMORY].fd;
}

int pf_map(struct pf_stream *stream)
{
	const int owner = pf_poll_fd(stream);
	char *pages = mmap(NULL, page_bytes() + stream->ring.size, PROT_READ | PROT_WRITE,
			   MAP_SHARED, owner, 0);

	if (pages == MAP_FAILED)
		return -errno;
	stream->ring.control = (void *)pages;
	stream->ring.data = pages + page_bytes();

	for (int measure = 0; measure < MEASURE_COUNT; measure++) {
		struct pf_event *event = &stream->events[measure];

		if (event->fd < 0 || event->fd == owner ||
		    ioctl(event->fd, PERF_EVENT_IOC_SET_OUTPUT, owner) == 0)
			continue;
		event->error = errno;
		close_event(event);
	}
	/* From Linux 6.16, only the leader reports that its group is throttled. */
	if (stream->leader.fd >= 0 && ioctl(stream->leader.fd, PERF_EVENT_IOC_SET_OUTPUT, owner))
		return -errno;
	if (stream->twin.fd >= 0 && ioctl(stream->twin.fd, PERF_EVENT_IOC_SET_OUTPUT, owner))
		return -errno;
	return -stream->events[MEASURE_MEMORY].error;
}

void pf_close(struct pf_stream *stream)
{
	for (int measure = 0; measure < MEASURE_COUNT; measure++)
		close_event(&stream->events[measure]);
	if (stream->ring.control)
		munmap(stream->ring.control, page_bytes() + stream->ring.size);
	stream->ring.control = NULL;
	close_event(&stream->twin);
	close_event(&stream->leader);
	close_event(&stream->sideband);
}

static void switch_event(const struct pf_event *event, bool on)
{
	if (event->fd >= 0)
		ioctl(event->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void pf_switch(const struct pf_stream *stream, bool on)
{
	for (int measure = 0; measure < MEASURE_COUNT; measure++)
		switch_event(&stream->events[measure], on);
	switch_event(&stream->twin, on);
	switch_event(&stream->leader, on);
}

void pf_switch_one(const struct pf_stream *stream, enum measure measure, bool on)
{
	switch_event(&stream->events[measure], on);
}

int pf_set_period(const struct pf_stream *stream, enum measure measure, uint64_t period)
{
	if (measure == MEASURE_MEMORY && stream->twin.fd >= 0) {
		ioctl(stream->twin.fd, PERF_EVENT_IOC_PERIOD,
		      &(uint64_t){ period_at_share(period, TWIN_SHARE) });
		period = period_at_share(period, 1 - TWIN_SHARE);
	}
	return ioctl(stream->events[measure].fd, PERF_EVENT_IOC_PERIOD, &period) ? -errno : 0;
}

struct pf_reading pf_read(const struct pf_event *event)
{
	struct pf_reading reading;

	if (event->fd < 0 || read(event->fd, &reading, sizeof(reading)) != sizeof(reading))
		return (struct pf_reading){ 0 };
	return reading;
}

struct pf_reading pf_read_gain(const struct pf_event *event, struct pf_reading *last)
{
	const struct pf_reading before = *last, now = pf_read(event);

	if (now.enabled_ns < before.enabled_ns)
		return (struct pf_reading){ 0 };
	*last = now;
	return (struct pf_reading){ now.count - before.count, now.enabled_ns - before.enabled_ns,
				    now.running_ns - before.running_ns };
}

struct record_format pf_format(const struct pf_stream *stream,
			       const struct perf_event_header *record)
{
	const uint64_t id = record_identifier(record);

	for (int measure = 0; measure < MEASURE_COUNT; measure++)
		if (stream->events[measure].fd >= 0 && stream->events[measure].id == id)
			return (struct record_format){ &stream->events[measure].attr, measure,
						       stream->raw };
	return (struct record_format){ id && id == stream->twin.id ? &stream->twin.attr
								   : &stream->sideband.attr,
				       MEASURE_MEMORY };
}
