/* How one thread hands things to another: a queue of pointers, first in, first out. */
#pragma once

#include "common/util/alloc.h"

#include <pthread.h>

/* Deadlines, beside times by clock_now(). */
#define NO_WAIT UINT64_C(0)
#define NO_DEADLINE UINT64_MAX

struct mailbox {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	VEC(void *) queue;
	size_t next; /* In the queue. */
	bool closed;
	int fd; /* Readable from mailbox_post() until the mailbox is empty again; or -1. */
};

void mailbox_init(struct mailbox *box);
/*
 * Gives it its `fd`, for a thread that waits for other things too. Returns 0 or a negative errno.
 */
int mailbox_make_pollable(struct mailbox *box);
/* Hands the items that are left to `release`, unless that is NULL. */
void mailbox_free(struct mailbox *box, void (*release)(void *item));

/* An item is not NULL. */
void mailbox_post(struct mailbox *box, void *item);
/* The same, but a thread that polls hears of it only with the next mailbox_post(). */
void mailbox_post_quietly(struct mailbox *box, void *item);
/* The oldest item; or NULL, at the deadline or once the mailbox is closed. */
void *mailbox_take(struct mailbox *box, uint64_t deadline);
bool mailbox_is_empty(struct mailbox *box);

/* Tells the receiver to stop. */
void mailbox_close(struct mailbox *box);
bool mailbox_is_closed(struct mailbox *box);
