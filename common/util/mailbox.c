#include "common/util/mailbox.h"

#include "common/util/clock.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

void mailbox_init(struct mailbox *box)
{
	pthread_condattr_t monotonic;

	*box = (struct mailbox){ .fd = -1 };
	pthread_mutex_init(&box->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&box->changed, &monotonic);
}

int mailbox_make_pollable(struct mailbox *box)
{
	box->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return box->fd < 0 ? -errno : 0;
}

void mailbox_free(struct mailbox *box, void (*release)(void *item))
{
	for (size_t i = box->next; release && i < box->queue.count; i++)
		release(box->queue.items[i]);
	vec_free(&box->queue);
	if (box->fd >= 0)
		close(box->fd);
}

static void add(struct mailbox *box, void *item, bool announce)
{
	pthread_mutex_lock(&box->lock);
	if (item)
		vec_add(&box->queue, item);
	else
		box->closed = true;
	if (announce && box->fd >= 0)
		eventfd_write(box->fd, 1);
	pthread_mutex_unlock(&box->lock);
	pthread_cond_signal(&box->changed);
}

void mailbox_post(struct mailbox *box, void *item)
{
	add(box, item, true);
}

void mailbox_post_quietly(struct mailbox *box, void *item)
{
	add(box, item, false);
}

void mailbox_close(struct mailbox *box)
{
	add(box, NULL, true);
}

static void *remove_oldest(struct mailbox *box)
{
	void *item = box->queue.items[box->next++];
	eventfd_t ignored;

	/* A queue that never empties must not grow without end. */
	if (2 * box->next >= box->queue.count) {
		box->queue.count -= box->next;
		memmove(box->queue.items, box->queue.items + box->next,
			box->queue.count * sizeof(void *));
		box->next = 0;
	}
	if (!box->queue.count && box->fd >= 0)
		eventfd_read(box->fd, &ignored);
	return item;
}

void *mailbox_take(struct mailbox *box, uint64_t deadline)
{
	const struct timespec until = ns_timespec(deadline);
	bool late = deadline == NO_WAIT;
	void *item;

	pthread_mutex_lock(&box->lock);
	while (!box->queue.count && !box->closed && !late)
		late = pthread_cond_timedwait(&box->changed, &box->lock, &until);
	item = box->queue.count && !box->closed ? remove_oldest(box) : NULL;
	pthread_mutex_unlock(&box->lock);
	return item;
}

bool mailbox_is_empty(struct mailbox *box)
{
	bool empty;

	pthread_mutex_lock(&box->lock);
	empty = !box->queue.count;
	pthread_mutex_unlock(&box->lock);
	return empty;
}

bool mailbox_is_closed(struct mailbox *box)
{
	bool closed;

	pthread_mutex_lock(&box->lock);
	closed = box->closed;
	pthread_mutex_unlock(&box->lock);
	return closed;
}
