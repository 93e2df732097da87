#include "common/perfdata/reorder.h"

#define HELD_BYTES_LIMIT ((size_t)6 << 20)

static void release_until(struct reorder *queue, uint64_t time)
{
	struct eventbuf *held = &queue->buffers[queue->filling],
			*later = &queue->buffers[!queue->filling];

	eventbuf_reset(later);
	queue->filling = !queue->filling;
	queue->ready.events.count = queue->next = 0;
	vec_each(event, &held->events) {
		/* Half of the room is freed, whatever the times are. */
		if (event->time <= time || eventbuf_bytes(later) > HELD_BYTES_LIMIT / 2)
			vec_add(&queue->ready.events, event);
		else
			eventbuf_add(later, event);
	}
	if (queue->strict)
		sequence_sort(&queue->ready);
	else
		sequence_order(&queue->ready);
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* A time that about three quarters of the held events are not after. */
static uint64_t late_time(const struct eventbuf *held)
{
	uint64_t times[64];

	for (size_t i = 0; i < ARRAY_SIZE(times); i++)
		times[i] = held->events.items[i * held->events.count / ARRAY_SIZE(times)].time;
	qsort(times, ARRAY_SIZE(times), sizeof(*times), compare_times);
	return times[ARRAY_SIZE(times) * 3 / 4];
}

void reorder_add(struct reorder *queue, const struct event *event)
{
	struct eventbuf *held = &queue->buffers[queue->filling];

	eventbuf_add(held, event);
	queue->latest = MAX(queue->latest, event->time);
	if (eventbuf_bytes(held) > HELD_BYTES_LIMIT)
		release_until(queue, late_time(held));
}

void reorder_end_round(struct reorder *queue)
{
	release_until(queue, queue->safe);
	queue->safe = queue->latest;
}

void reorder_end(struct reorder *queue)
{
	release_until(queue, UINT64_MAX);
}

void reorder_free(struct reorder *queue)
{
	eventbuf_free(&queue->buffers[0]);
	eventbuf_free(&queue->buffers[1]);
	vec_free(&queue->ready.events);
}
