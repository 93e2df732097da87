#include "common/perf/sampler.h"

#include "common/sys/affinity.h"
#include "common/util/clock.h"
#include "common/util/mailbox.h"

#include <sys/epoll.h>
#include <unistd.h>

/*
 * For each of a sampler's two buffers, and for one of each of all samplers. Past its share,
 * records stay in the rings, and the kernel counts those that it has to drop.
 */
#define BUFFER_LIMIT ((size_t)16 << 20)
#define ALL_BUFFERS_LIMIT ((size_t)32 << 20)

#define ALERT_MS 1
/* To parse this much from another node costs less than to wake that node's thread. */
#define FEW_BYTES (64 << 10)

struct sampler {
	pthread_t thread;
	int epoll;
	struct idset cpus, allowed;
	size_t buffer_limit;

	/* Each request gets a reply, after a pass that began later than the request. */
	struct mailbox requests, replies;
	size_t unanswered;

	/* Held for a whole pass over the rings, and wanted by the collector ten times a second. */
	pthread_mutex_t lock;
	VEC(const struct pf_stream *) streams;
	struct eventbuf *filling, buffers[2];
	const struct pf_stream *current;
	bool begun;    /* A record has been taken from it in this pass. */
	bool on_alert; /* The next pass must not wait for a ring to fill. */
	struct ring_scratch scratch;
};

static void note_overflow(struct sampler *sampler, uint64_t time)
{
	eventbuf_add(sampler->filling, &(struct event){ .type = EVENT_OVERFLOW,
							.time = time,
							.cpu = sampler->current->where.cpu });
}

static bool take_record(void *context, const struct perf_event_header *record)
{
	struct sampler *sampler = context;
	const struct record_format format = pf_format(sampler->current, record);
	struct event *event;

	if (eventbuf_bytes(sampler->filling) > sampler->buffer_limit)
		return false;
	event = eventbuf_vacancy(sampler->filling);
	if (record_parse(&format, record, event) > 0) {
		eventbuf_keep(sampler->filling, event);
		/*
		 * A ring that is too full for a sample may still take a short record, and tell of
		 * its loss with that. Only a loss that comes first is from before the last pass.
		 */
		if (record->type == PERF_RECORD_LOST && sampler->begun)
			note_overflow(sampler, event->time - 1);
	}
	sampler->begun = true;
	return true;
}

static void drain(struct sampler *sampler, const struct pf_stream *stream)
{
	if (stream->faults) {
		sampler->on_alert |=
			fault_runs_drain(stream->faults, &stream->ring, &sampler->scratch,
					 sampler->filling, sampler->buffer_limit);
		return;
	}
	sampler->current = stream;
	sampler->begun = false;
	if (ring_is_full(&stream->ring))
		note_overflow(sampler, clock_now());
	ring_drain(&stream->ring, &(struct ring_reader){ take_record, sampler, &sampler->scratch });
}

static void *run(void *context)
{
	struct sampler *sampler = context;
	int timeout_ms = -1;

	pthread_setname_np(pthread_self(), "numatop-sampler");
	affinity_pin(&sampler->cpus, &sampler->allowed);
	while (!mailbox_is_closed(&sampler->requests)) {
		struct epoll_event ready[64];
		size_t requests = 0;

		epoll_wait(sampler->epoll, ready, ARRAY_SIZE(ready), timeout_ms);
		while (mailbox_take(&sampler->requests, NO_WAIT))
			requests++;
		/* A node's rings fill at much the same rate, and an empty one costs one load. */
		pthread_mutex_lock(&sampler->lock);
		sampler->on_alert = false;
		vec_each(stream, &sampler->streams)
			drain(sampler, *stream);
		timeout_ms = sampler->on_alert ? ALERT_MS : -1;
		pthread_mutex_unlock(&sampler->lock);
		for (; requests; requests--)
			mailbox_post(&sampler->replies, sampler);
	}
	return NULL;
}

/* Edge-triggered, because the ring of a thread that has ended stays readable. */
static int watch(const struct sampler *sampler, int fd)
{
	struct epoll_event wanted = { .events = EPOLLIN | EPOLLET };

	return epoll_ctl(sampler->epoll, EPOLL_CTL_ADD, fd, &wanted);
}

static void release(struct sampler *sampler)
{
	close(sampler->epoll);
	mailbox_free(&sampler->requests, NULL);
	mailbox_free(&sampler->replies, NULL);
	idset_free(&sampler->cpus);
	idset_free(&sampler->allowed);
	vec_free(&sampler->streams);
	eventbuf_free(&sampler->buffers[0]);
	eventbuf_free(&sampler->buffers[1]);
	free(sampler);
}

int sampler_new(struct sampler **result, const struct idset *node_cpus, const struct idset *allowed,
		size_t nodes)
{
	struct sampler *sampler = xcalloc(1, sizeof(*sampler));
	int code;

	idset_merge(&sampler->cpus, node_cpus);
	idset_merge(&sampler->allowed, allowed);
	sampler->buffer_limit = MIN(BUFFER_LIMIT, ALL_BUFFERS_LIMIT / MAX(nodes, 1));
	/* It takes no memory until it is used, and then never has to move. */
	for (size_t i = 0; i < ARRAY_SIZE(sampler->buffers); i++)
		vec_reserve(&sampler->buffers[i].events,
			    sampler->buffer_limit / sizeof(struct event) + 16);
	sampler->filling = &sampler->buffers[0];
	pthread_mutex_init(&sampler->lock, NULL);
	mailbox_init(&sampler->requests);
	mailbox_init(&sampler->replies);

	sampler->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (sampler->epoll < 0 || mailbox_make_pollable(&sampler->requests) ||
	    watch(sampler, sampler->requests.fd))
		code = errno;
	else
		code = pthread_create(&sampler->thread, NULL, run, sampler);
	if (code)
		release(sampler);
	else
		*result = sampler;
	return -code;
}

void sampler_free(struct sampler *sampler)
{
	if (!sampler)
		return;
	mailbox_close(&sampler->requests);
	pthread_join(sampler->thread, NULL);
	release(sampler);
}

void sampler_add(struct sampler *sampler, const struct pf_stream *stream)
{
	pthread_mutex_lock(&sampler->lock);
	vec_add(&sampler->streams, stream);
	pthread_mutex_unlock(&sampler->lock);
	watch(sampler, pf_poll_fd(stream));
}

void sampler_remove(struct sampler *sampler, const struct pf_stream *stream)
{
	epoll_ctl(sampler->epoll, EPOLL_CTL_DEL, pf_poll_fd(stream), NULL);
	pthread_mutex_lock(&sampler->lock);
	drain(sampler, stream);
	vec_keep(entry, &sampler->streams, *entry != stream);
	pthread_mutex_unlock(&sampler->lock);
}

void sampler_put(struct sampler *sampler, const struct event *event)
{
	pthread_mutex_lock(&sampler->lock);
	eventbuf_add(sampler->filling, event);
	pthread_mutex_unlock(&sampler->lock);
}

void sampler_request(struct sampler *sampler)
{
	uint64_t bytes = 0;
	bool wake = false;

	pthread_mutex_lock(&sampler->lock);
	vec_each(stream, &sampler->streams) {
		bytes += ring_unread(&(*stream)->ring);
		/* Page faults can put the thread on alert. */
		wake |= bytes > ((*stream)->faults ? 0 : FEW_BYTES);
	}
	if (bytes && !wake)
		vec_each(stream, &sampler->streams)
			drain(sampler, *stream);
	pthread_mutex_unlock(&sampler->lock);
	if (!wake)
		return;
	sampler->unanswered++;
	mailbox_post(&sampler->requests, sampler);
}

struct eventbuf *sampler_collect(struct sampler *sampler, uint64_t deadline)
{
	struct eventbuf *full;

	while (sampler->unanswered && mailbox_take(&sampler->replies, deadline))
		sampler->unanswered--;
	pthread_mutex_lock(&sampler->lock);
	full = sampler->filling;
	sampler->filling = &sampler->buffers[full == sampler->buffers];
	eventbuf_reset(sampler->filling);
	pthread_mutex_unlock(&sampler->lock);
	return full;
}
