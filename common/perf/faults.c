#include "common/perf/faults.h"

#include "common/util/clock.h"

#include <sys/ioctl.h>
#include <unistd.h>

/* A thread can fill a ring of this size in some tens of milliseconds. */
#define RING_BYTES ((size_t)8 << 20)
#define SMALLEST_RING ((size_t)16 << 10)
#define ALL_RINGS ((size_t)32 << 20)
/* Half of the usual limit on locked memory. The source's rings need the rest. */
#define ALL_USER_RINGS ((size_t)4 << 20)
#define USER_RING_BYTES ((size_t)256 << 10) /* Half of what each CPU adds to that limit. */
#define WAKE_AT_ONE_IN 8		    /* The part of a ring that wakes the sampler. */
#define COLLECT_TIMEOUT_NS (200 * NS_PER_MS)

/* So many runs within a second cost us about a tenth of a CPU. */
#define STORM_RUNS 20000
#define STORM_PAUSE_NS (5 * NS_PER_S)

struct faults {
	struct sampler *sampler;
	VEC(struct pf_stream *) streams; /* One for each CPU. */
	VEC(int) joined; /* Those of further events and threads, which write to the same rings. */
	bool thrifty;
	uint64_t counted_from, runs, paused_until;
};

static void close_events(struct faults *faults)
{
	vec_each(fd, &faults->joined)
		close(*fd);
	vec_free(&faults->joined);
	vec_each(stream, &faults->streams) {
		sampler_remove(faults->sampler, *stream);
		pf_close(*stream);
		fault_runs_free((*stream)->faults);
		free(*stream);
	}
	vec_free(&faults->streams);
}

void faults_close(struct faults *faults)
{
	if (!faults)
		return;
	close_events(faults);
	sampler_free(faults->sampler);
	free(faults);
}

static int add_stream(struct faults *faults, const struct faults_config *config,
		      const struct pf_event *event, int cpu, size_t ring_bytes)
{
	struct pf_stream stream = { .where = { cpu, -1 },
				    .sideband.fd = -1,
				    .leader.fd = -1,
				    .twin.fd = -1,
				    .ring.size = ring_bytes };
	int status;

	for (int measure = 0; measure < MEASURE_COUNT; measure++)
		stream.events[measure].fd = -1;
	stream.events[MEASURE_MEMORY] = *event;
	status = pf_map(&stream);
	if (status) {
		pf_close(&stream);
		return status;
	}
	stream.faults = fault_runs_new(config->registers, cpu, config->copies);
	vec_add(&faults->streams, xmemdup(&stream, sizeof(stream)));
	return 0;
}

/* `ring` is the descriptor of the CPU's first event, or -1 until there is one. */
static int open_event(struct faults *faults, const struct faults_config *config,
		      struct pf_event *event, struct pf_where where, int *ring)
{
	const int status = pf_open_event(event, where, -1);

	/* The thread has ended or become another user's, or the CPU has gone offline. */
	if (status == -ESRCH || status == -ENODEV || (status == -EACCES && config->threads))
		return 0;
	if (status)
		return status;
	if (*ring < 0) {
		*ring = event->fd;
		return add_stream(faults, config, event, where.cpu,
				  (size_t)event->attr.wakeup_watermark * WAKE_AT_ONE_IN);
	}
	vec_add(&faults->joined, event->fd);
	return ioctl(event->fd, PERF_EVENT_IOC_SET_OUTPUT, *ring) ? -errno : 0;
}

/* The kernel lets new threads inherit an event only if that is bound to one CPU. */
static int open_cpu(struct faults *faults, const struct faults_config *config, int cpu,
		    size_t ring_bytes)
{
	const size_t count = config->threads ? config->threads->list.count : 1;
	int ring = -1, status = 0;

	for (int kind = 0; kind < FAULT_EVENTS; kind++) {
		struct pf_event event = { .attr = fault_runs_attr(kind, config->registers) };

		event.attr.inherit = config->threads != NULL;
		event.attr.exclude_kernel = event.attr.exclude_hv = config->user_only;
		/* Without privilege, a brief thread has no other event to tell of its exit. */
		event.attr.task = config->user_only && kind == FAULT_STACK;
		event.attr.watermark = 1;
		event.attr.wakeup_watermark = (uint32_t)(ring_bytes / WAKE_AT_ONE_IN);
		for (size_t i = 0; !status && i < count; i++) {
			const int tid = config->threads ? (int)config->threads->list.items[i] : -1;

			status = open_event(faults, config, &event, (struct pf_where){ cpu, tid },
					    &ring);
			if (!status && event.fd >= 0 && kind != FAULT_STACK)
				fault_runs_add_switch((*vec_last(&faults->streams))->faults,
						      event.fd);
		}
	}
	if (!status && ring >= 0)
		sampler_add(faults->sampler, *vec_last(&faults->streams));
	return status;
}

static int open_events(struct faults *faults, const struct faults_config *config, size_t ring_bytes)
{
	int status = 0;

	idset_each(cpu, config->cpus)
		status = status ? status : open_cpu(faults, config, cpu, ring_bytes);
	return status == 0 && !faults->streams.count ? -ESRCH : status;
}

int faults_open(struct faults **result, const struct faults_config *config)
{
	struct faults *faults = xcalloc(1, sizeof(*faults));
	const size_t cpus = (size_t)idset_count(config->cpus);
	const size_t all_rings = config->user_only
					 ? MIN(ALL_USER_RINGS + cpus * USER_RING_BYTES, ALL_RINGS)
					 : ALL_RINGS;
	size_t ring_bytes = RING_BYTES;
	int status = sampler_new(&faults->sampler, config->allowed, config->allowed, 1);

	while (ring_bytes > SMALLEST_RING && ring_bytes * cpus > all_rings)
		ring_bytes /= 2;
	/* Until they fit the limit on locked memory. */
	while (faults->sampler && (status = open_events(faults, config, ring_bytes)) == -EPERM &&
	       ring_bytes > SMALLEST_RING) {
		close_events(faults);
		ring_bytes /= 2;
	}
	faults->thrifty = config->thrifty;
	if (status)
		faults_close(faults);
	else
		*result = faults;
	return status;
}

static void switch_events(const struct faults *faults, unsigned long request)
{
	vec_each(stream, &faults->streams)
		ioctl(pf_poll_fd(*stream), request, 0);
	vec_each(fd, &faults->joined)
		ioctl(*fd, request, 0);
}

static void follow_storm(struct faults *faults, struct eventbuf *buffer)
{
	const uint64_t now = clock_now();

	if (now > faults->counted_from + NS_PER_S) {
		faults->counted_from = now;
		faults->runs = 0;
	}
	faults->runs += buffer->events.count;
	if (!faults->paused_until && faults->runs > STORM_RUNS) {
		switch_events(faults, PERF_EVENT_IOC_DISABLE);
		faults->paused_until = now + STORM_PAUSE_NS;
	}
	if (!faults->paused_until)
		return;
	if (now > faults->paused_until) {
		switch_events(faults, PERF_EVENT_IOC_ENABLE);
		faults->paused_until = 0;
	}
	eventbuf_add(buffer, &(struct event){ now, EVENT_OBJECT,
					      .object = { OBJECT_FAULT_LOSS,
							  .lasted_ns = clock_now() - now } });
}

struct eventbuf *faults_collect(struct faults *faults)
{
	struct eventbuf *buffer;

	sampler_request(faults->sampler);
	buffer = sampler_collect(faults->sampler, clock_now() + COLLECT_TIMEOUT_NS);
	if (faults->thrifty)
		follow_storm(faults, buffer);
	return buffer;
}
