#include "common/perf/eventbuf.h"

static void copy_payload(struct arena *payload, struct event *event)
{
	struct sample *sample = &event->sample;
	struct mapping *mapping = &event->mapping;

	switch (event->type) {
	case EVENT_OBJECT:
		event->object.chain = arena_copy(payload, event->object.chain,
						 sizeof(uint64_t) * event->object.depth);
		break;
	case EVENT_FAULT:
		event->fault.stack =
			arena_copy(payload, event->fault.stack, event->fault.stack_size);
		break;
	case EVENT_SAMPLE:
		sample->chain =
			arena_copy(payload, sample->chain, sizeof(uint64_t) * sample->depth);
		sample->regs =
			arena_copy(payload, sample->regs, sizeof(uint64_t) * sample->reg_count);
		sample->stack = arena_copy(payload, sample->stack, sample->stack_size);
		break;
	case EVENT_NAME:
	case EVENT_EXEC:
	case EVENT_CGROUP:
		event->name = arena_text(payload, event->name);
		break;
	case EVENT_MAP:
		mapping->name = arena_text(payload, mapping->name);
		mapping->file = arena_text(payload, mapping->file);
		break;
	default:
		break;
	}
}

struct event *eventbuf_vacancy(struct eventbuf *buffer)
{
	vec_reserve(&buffer->events, buffer->events.count + 1);
	return &buffer->events.items[buffer->events.count];
}

void eventbuf_keep(struct eventbuf *buffer, struct event *vacancy)
{
	const struct sample *sample = &vacancy->sample;

	if (vacancy->type != EVENT_SAMPLE || sample->chain || sample->regs || sample->stack)
		copy_payload(&buffer->payload, vacancy);
	buffer->events.count++;
}

void eventbuf_add(struct eventbuf *buffer, const struct event *event)
{
	struct event *vacancy = eventbuf_vacancy(buffer);

	*vacancy = *event;
	eventbuf_keep(buffer, vacancy);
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

struct stamp {
	uint64_t time;
	size_t position;
	struct event *event;
};

static int compare_stamps(const void *left, const void *right)
{
	const struct stamp *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->position, b->position);
}

void sequence_sort(struct sequence *sequence)
{
	struct event **events = sequence->events.items;
	const size_t count = sequence->events.count;
	AUTO_FREE struct stamp *stamps = xreallocarray(NULL, count, sizeof(*stamps));

	for (size_t i = 0; i < count; i++)
		stamps[i] = (struct stamp){ events[i]->time, i, events[i] };
	qsort(stamps, count, sizeof(*stamps), compare_stamps);
	for (size_t i = 0; i < count; i++)
		events[i] = stamps[i].event;
}

/* How many of the landmarks came no later than `time`. */
static size_t gap_of(const struct sequence *landmarks, uint64_t time)
{
	return vec_lower_bound(landmark, &landmarks->events, (*landmark)->time <= time);
}

void sequence_order(struct sequence *sequence)
{
	AUTO_FREE struct sequence landmarks = { 0 };
	AUTO_FREE struct event **ordered = NULL;
	AUTO_FREE size_t *next = NULL;
	size_t position = 0;

	vec_each(event, &sequence->events)
		if ((*event)->type != EVENT_SAMPLE)
			vec_add(&landmarks.events, *event);
	if (!landmarks.events.count)
		return;
	sequence_sort(&landmarks);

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
}
