#include "common/perfdata/reorder.h"

#define BUFFER_BYTES_LIMIT ((size_t)4 << 20)
/* A smaller batch is not worth waking a thread for. */
#define WORTHWHILE_BYTES ((size_t)256 << 10)

/* An event is copied only if it has to wait through a second release, which few do. */
OUT_OF_LOOP static struct sequence *release_until(struct reorder *queue, uint64_t time)
{
	struct eventbuf *full = &queue->buffers[queue->filling], *next;
	struct sequence *batch = &queue->batches[queue->filling];
	/* These spare a look at events that have left the cache. */
	const bool all_due = queue->latest_waiting <= time, none_due = queue->earliest_new > time;
	struct event **going, **waiting;

	queue->latest_waiting = queue->latest;
	queue->earliest_new = UINT64_MAX;
	queue->only_samples = !queue->holds_others;
	queue->holds_others &= queue->latest_other > time;
	queue->filling = (queue->filling + 1) % REORDER_BUFFERS;
	next = &queue->buffers[queue->filling];
	eventbuf_reset(next);
	vec_reserve(&batch->events, queue->waiting.events.count + full->events.count + 1);
	going = batch->events.items;
	vec_each(event, &queue->waiting.events) {
		/* Half of the room is freed, whatever the times are. */
		if (all_due || (*event)->time <= time ||
		    eventbuf_bytes(next) > BUFFER_BYTES_LIMIT / 2)
			*going++ = *event;
		else
			eventbuf_add(next, *event);
	}
	if (next->events.count)
		queue->earliest_new = 0;
	vec_reserve(&queue->waiting.events, full->events.count + 1);
	waiting = queue->waiting.events.items;
	vec_each(event, &full->events) {
		if (!none_due && event->time <= time)
			*going++ = event;
		else
			*waiting++ = event;
	}
	batch->events.count = (size_t)(going - batch->events.items);
	queue->waiting.events.count = (size_t)(waiting - queue->waiting.events.items);
	if (queue->strict)
		sequence_sort(batch);
	else if (!queue->only_samples)
		sequence_order(batch);
	return batch;
}

/* A time that about half of the buffer's events are not after. */
static uint64_t middle_time(const struct eventbuf *buffer)
{
	uint64_t times[64];

	for (size_t i = 0; i < ARRAY_SIZE(times); i++)
		times[i] = buffer->events.items[i * buffer->events.count / ARRAY_SIZE(times)].time;
	qsort(times, ARRAY_SIZE(times), sizeof(*times), compare_u64s);
	return times[ARRAY_SIZE(times) / 2];
}

struct event *reorder_vacancy(struct reorder *queue)
{
	return eventbuf_vacancy(&queue->buffers[queue->filling]);
}

struct sequence *reorder_keep(struct reorder *queue, struct event *event)
{
	struct eventbuf *buffer = &queue->buffers[queue->filling];

	eventbuf_keep(buffer, event);
	queue->latest = MAX(queue->latest, event->time);
	queue->earliest_new = MIN(queue->earliest_new, event->time);
	if (event->type != EVENT_SAMPLE) {
		queue->holds_others = true;
		queue->latest_other = MAX(queue->latest_other, event->time);
	}
	return eventbuf_bytes(buffer) > BUFFER_BYTES_LIMIT
		       ? release_until(queue, middle_time(buffer))
		       : NULL;
}

struct sequence *reorder_end_round(struct reorder *queue)
{
	const uint64_t safe = queue->safe;

	queue->safe = queue->latest;
	return queue->strict || eventbuf_bytes(&queue->buffers[queue->filling]) >= WORTHWHILE_BYTES
		       ? release_until(queue, safe)
		       : NULL;
}

struct sequence *reorder_end(struct reorder *queue)
{
	return release_until(queue, UINT64_MAX);
}

void reorder_free(struct reorder *queue)
{
	for (size_t i = 0; i < REORDER_BUFFERS; i++) {
		eventbuf_free(&queue->buffers[i]);
		vec_free(&queue->batches[i].events);
	}
	vec_free(&queue->waiting.events);
}
