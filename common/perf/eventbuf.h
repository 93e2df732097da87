/* Events that own what they point to, and their merge across rings. A zeroed buffer is empty. */
#pragma once

#include "common/model/event.h"
#include "common/util/arena.h"

struct eventbuf {
	VEC(struct event) events;
	struct arena payload;
};

/* Allocates only when the buffer outgrows its earlier size. */
void eventbuf_add(struct eventbuf *buffer, const struct event *event);
/* The same without a copy: the caller fills in the vacancy, and may then keep it. */
struct event *eventbuf_vacancy(struct eventbuf *buffer);
void eventbuf_keep(struct eventbuf *buffer, struct event *vacancy);
size_t eventbuf_bytes(const struct eventbuf *buffer);
void eventbuf_reset(struct eventbuf *buffer);
void eventbuf_free(struct eventbuf *buffer);

struct sequence {
	VEC(struct event *) events;
};

/* Appends pointers to the buffer's events. */
void sequence_add(struct sequence *sequence, struct eventbuf *buffer);
/*
 * Sorts all but the samples by time, and puts each sample between the two events that it fell
 * between. Samples are sums, so their order among themselves does not matter.
 */
void sequence_order(struct sequence *sequence);
/* Sorts every event by time. Those with equal times keep their order. */
void sequence_sort(struct sequence *sequence);
