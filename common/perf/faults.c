#include "common/perf/faults.h"

#include "common/util/clock.h"
#include "common/util/pagesize.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Samples a second: on one CPU at most, on all of them, and on one at least. */
#define MOST_HERTZ 10000
#define MACHINE_HERTZ 100000
#define LEAST_HERTZ 1000
#define RING_BYTES ((size_t)512 << 10)
#define SMALLEST_RING ((size_t)16 << 10)
#define ALL_RINGS ((size_t)32 << 20)
#define COLLECT_TIMEOUT_NS (200 * NS_PER_MS)

struct faults {
	struct sampler *sampler;
	VEC(struct pf_stream *) streams; /* One for each CPU. */
	VEC(int) joined;		 /* Further events, which write to their CPU's ring. */
};

static void close_events(struct faults *faults)
{
	vec_each(fd, &faults->joined)
		close(*fd);
	vec_free(&faults->joined);
	vec_each(stream, &faults->streams) {
		sampler_remove(faults->sampler, *stream);
		pf_close(*stream);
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

static int add_stream(struct faults *faults, const struct pf_event *event, int cpu,
		      size_t ring_bytes)
{
	struct pf_stream stream = { .where = { cpu, -1 },
				    .sideband.fd = -1,
				    .leader.fd = -1,
				    .ring.size = ring_bytes,
				    .faults = true };
	int status;

	for (int measure = 0; measure < MEASURE_COUNT; measure++)
		stream.events[measure].fd = -1;
	stream.events[MEASURE_MEMORY] = *event;
	status = pf_map(&stream);
	if (status) {
		pf_close(&stream);
		return status;
	}
	vec_add(&faults->streams, xmemdup(&stream, sizeof(stream)));
	sampler_add(faults->sampler, *vec_last(&faults->streams));
	return 0;
}

/* The kernel lets new threads inherit an event only if that is bound to one CPU. */
static int open_cpu(struct faults *faults, const struct faults_config *config,
		    struct pf_event event, int cpu, size_t ring_bytes)
{
	int ring = -1, status = 0;

	for (size_t i = 0; !status && i < (config->threads ? config->threads->list.count : 1);
	     i++) {
		const int tid = config->threads ? (int)config->threads->list.items[i] : -1;

		status = pf_open_event(&event, (struct pf_where){ cpu, tid }, -1);
		/* The thread has ended or become another user's, or the CPU has gone offline. */
		if (status == -ESRCH || status == -ENODEV ||
		    (status == -EACCES && config->threads)) {
			status = 0;
		} else if (status == 0 && ring < 0) {
			ring = event.fd;
			status = add_stream(faults, &event, cpu, ring_bytes);
		} else if (status == 0) {
			vec_add(&faults->joined, event.fd);
			status = ioctl(event.fd, PERF_EVENT_IOC_SET_OUTPUT, ring) ? -errno : 0;
		}
	}
	return status;
}

static int open_events(struct faults *faults, const struct faults_config *config, size_t ring_bytes)
{
	const long long allowed =
		file_number(MOST_HERTZ, "/proc/sys/kernel/perf_event_max_sample_rate");
	const long long hertz =
		CLAMP(MACHINE_HERTZ / idset_count(config->cpus), LEAST_HERTZ, MOST_HERTZ);
	struct pf_event event = { .attr = pf_fault_attr(config->registers->sample_mask,
							(uint64_t)MIN(hertz, allowed),
							ring_bytes) };
	int status = 0;

	event.attr.inherit = config->threads != NULL;
	event.attr.exclude_kernel = event.attr.exclude_hv = config->user_only;
	idset_each(cpu, config->cpus)
		status = status ? status : open_cpu(faults, config, event, cpu, ring_bytes);
	return status == 0 && !faults->streams.count ? -ESRCH : status;
}

int faults_open(struct faults **result, const struct faults_config *config)
{
	struct faults *faults = xcalloc(1, sizeof(*faults));
	size_t ring_bytes = RING_BYTES;
	int status = sampler_new(&faults->sampler, config->allowed, config->allowed, 1);

	while (ring_bytes > SMALLEST_RING &&
	       ring_bytes * (size_t)idset_count(config->cpus) > ALL_RINGS)
		ring_bytes /= 2;
	/* Until they fit the limit on locked memory. */
	while (faults->sampler && (status = open_events(faults, config, ring_bytes)) == -EPERM &&
	       ring_bytes > SMALLEST_RING) {
		close_events(faults);
		ring_bytes /= 2;
	}
	if (status)
		faults_close(faults);
	else
		*result = faults;
	return status;
}

void faults_collect(struct faults *faults, struct sequence *events)
{
	struct eventbuf *buffer;

	sampler_request(faults->sampler);
	buffer = sampler_collect(faults->sampler, clock_now() + COLLECT_TIMEOUT_NS);
	vec_each(event, &buffer->events)
		if (event->type == EVENT_FAULT)
			vec_add(&events->events, event);
}
