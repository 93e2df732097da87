#include "common/perf/faults.h"

#include "common/sys/procfs.h"
#include "common/util/clock.h"

#include <sys/ioctl.h>
#include <unistd.h>

/* Samples a second: on one CPU at most, on all of them, and on one at least. */
#define MOST_HERTZ 4000
#define MACHINE_HERTZ 100000
#define LEAST_HERTZ 1000
#define RING_BYTES ((size_t)512 << 10)
#define SMALLEST_RING ((size_t)16 << 10)
#define ALL_RINGS ((size_t)16 << 20) /* Of each event. */
#define COLLECT_TIMEOUT_NS (200 * NS_PER_MS)

/* Faults a second on one CPU. Huge pages cannot be cleared that fast, so these are small ones. */
#define STORM_RATE 20000
#define LEAST_STORM 2048
/* With more events than this, to switch them costs more than it saves. */
#define MOST_SWITCHED 1024

/*
 * Each CPU has two events. The first samples at a frequency, and has call chains. A few hundred
 * small faults make its period so long that it passes over an array in huge pages. So the second
 * takes every fault, cheaply, and is switched off only during a storm of small ones.
 */
struct faults {
	struct sampler *sampler;
	VEC(struct pf_stream *) streams; /* One for each CPU and event. */
	VEC(int) joined;   /* Those of further threads, which write to the same rings. */
	VEC(int) complete; /* Each descriptor of the second event. */
	bool storm;
	uint64_t collected_at;
};

static void close_events(struct faults *faults)
{
	vec_each(fd, &faults->joined)
		close(*fd);
	vec_free(&faults->joined);
	vec_free(&faults->complete);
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
				    .twin.fd = -1,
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
		if (status == 0 && !event.attr.freq)
			vec_add(&faults->complete, event.fd);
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
		procfs_kernel_setting("", "perf_event_max_sample_rate", MOST_HERTZ);
	const long long hertz =
		CLAMP(MACHINE_HERTZ / idset_count(config->cpus), LEAST_HERTZ, MOST_HERTZ);
	const uint64_t rates[] = { (uint64_t)MIN(hertz, allowed), 0 };
	int status = 0;

	for (size_t i = 0; i < ARRAY_SIZE(rates); i++) {
		struct pf_event event = { .attr = pf_fault_attr(config->registers->sample_mask,
								rates[i], ring_bytes) };

		event.attr.inherit = config->threads != NULL;
		event.attr.exclude_kernel = event.attr.exclude_hv = config->user_only;
		idset_each(cpu, config->cpus)
			status = status ? status : open_cpu(faults, config, event, cpu, ring_bytes);
	}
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
	faults->collected_at = clock_now();
	if (status)
		faults_close(faults);
	else
		*result = faults;
	return status;
}

static void follow_storm(struct faults *faults, const struct eventbuf *buffer)
{
	const uint64_t now = clock_now(),
		       limit = STORM_RATE * (now - faults->collected_at) / NS_PER_S;
	AUTO_FREE VEC(uint64_t) by_cpu = { 0 };
	bool storm = false;

	vec_each(event, &buffer->events) {
		if (event->type == EVENT_FAULT && event->cpu >= 0) {
			vec_extend(&by_cpu, (size_t)event->cpu + 1);
			by_cpu.items[event->cpu] += event->sample.period;
			storm |= by_cpu.items[event->cpu] > MAX(limit, LEAST_STORM);
		}
	}
	if (storm != faults->storm && faults->complete.count <= MOST_SWITCHED)
		vec_each(fd, &faults->complete)
			ioctl(*fd, storm ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
	faults->storm = storm;
	faults->collected_at = now;
}

void faults_request(struct faults *faults)
{
	sampler_request(faults->sampler);
}

void faults_collect(struct faults *faults, struct sequence *events)
{
	struct eventbuf *buffer =
		sampler_collect(faults->sampler, clock_now() + COLLECT_TIMEOUT_NS);

	follow_storm(faults, buffer);
	vec_each(event, &buffer->events)
		if (event->type == EVENT_FAULT)
			vec_add(&events->events, event);
}
