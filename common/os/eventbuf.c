#include "common/os/eventbuf.h"

void eventbuf_add(struct eventbuf *buffer, const struct event *event)
{
	struct arena *payload = &buffer->payload;
	struct event *copy;

	vec_add(&buffer->events, *event);
	copy = vec_last(&buffer->events);
	switch (event->type) {
	case EVENT_SAMPLE:
		copy->sample.chain = arena_copy(payload, event->sample.chain,
						sizeof(uint64_t) * event->sample.depth);
		copy->sample.regs = arena_copy(payload, event->sample.regs,
					       sizeof(uint64_t) * event->sample.reg_count);
		copy->sample.stack =
			arena_copy(payload, event->sample.stack, event->sample.stack_size);
		break;
	case EVENT_NAME:
	case EVENT_EXEC:
		copy->name = arena_text(payload, event->name);
		break;
	case EVENT_MAP:
		copy->mapping.name = arena_text(payload, event->mapping.name);
		copy->mapping.file = event->mapping.file ? copy->mapping.name : NULL;
		break;
	default:
		break;
	}
}

size_t eventbuf_bytes(const struct eventbuf *buffer)
{
	return buffer->events.count * sizeof(struct event) + buffer->payload.total;
}

void eventbuf_reset(struct eventbuf *buffer)
{
	buffer->events.count = 0;
	arena_reset(&buffer->payload);
}

void eventbuf_free(struct eventbuf *buffer)
{
	vec_free(&buffer->events);
	arena_free(&buffer->payload);
}

void sequence_add(struct sequence *sequence, struct eventbuf *buffer)
{
	vec_each(event, &buffer->events)
		vec_add(&sequence->events, event);
}

static int compare_times(const void *left, const void *right)
{
	const struct event *a = *(struct event *const *)left, *b = *(struct event *const *)right;

	/* Equal times come from one ring, and so from one buffer: keep their order. */
	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE((uintptr_t)a, (uintptr_t)b);
}

void sequence_sort(struct sequence *sequence)
{
	vec_sort(&sequence->events, compare_times);
}

/* How many of the landmarks came no later than `time`. */
static size_t gap_of(const struct sequence *landmarks, uint64_t time)
{
	size_t low = 0, high = landmarks->events.count;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (landmarks->events.items[middle]->time <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void sequence_order(struct sequence *sequence)
{
	struct sequence landmarks = { 0 };
	AUTO_FREE struct event **ordered = NULL;
	AUTO_FREE size_t *next = NULL;
	size_t position = 0;

	vec_each(event, &sequence->events)
		if ((*event)->type != EVENT_SAMPLE)
			vec_add(&landmarks.events, *event);
	if (!landmarks.events.count)
		return;
	vec_sort(&landmarks.events, compare_times);

	/* A counting sort by gap. */
	next = xcalloc(landmarks.events.count + 1, sizeof(*next));
	ordered = xreallocarray(NULL, sequence->events.count, sizeof(struct event *));
	vec_each(event, &sequence->events)
		if ((*event)->type == EVENT_SAMPLE)
			next[gap_of(&landmarks, (*event)->time)]++;
	for (size_t gap = 0; gap <= landmarks.events.count; gap++) {
		const size_t samples = next[gap];

		next[gap] = position;
		position += samples;
		if (gap < landmarks.events.count)
			ordered[position++] = landmarks.events.items[gap];
	}
	vec_each(event, &sequence->events)
		if ((*event)->type == EVENT_SAMPLE)
			ordered[next[gap_of(&landmarks, (*event)->time)]++] = *event;
	memcpy(sequence->events.items, ordered, sequence->events.count * sizeof(struct event *));
	vec_free(&landmarks.events);
}
