#include "common/util/clock.h"
#include "common/util/worker.h"
#include "test/unit/unit.h"

#include <poll.h>

static bool is_readable(const struct mailbox *box)
{
	return poll(&(struct pollfd){ box->fd, POLLIN, 0 }, 1, 0) == 1;
}

TEST(the_descriptor_is_readable_from_a_post_until_all_is_taken)
{
	struct mailbox box;
	int first, second;

	mailbox_init(&box);
	ck_assert_int_eq(mailbox_make_pollable(&box), 0);
	mailbox_post_quietly(&box, &first);
	ck_assert(!is_readable(&box));
	mailbox_post(&box, &second);
	ck_assert_ptr_eq(mailbox_take(&box, NO_WAIT), &first);
	ck_assert(is_readable(&box));
	ck_assert_ptr_eq(mailbox_take(&box, NO_WAIT), &second);
	ck_assert(!is_readable(&box));
	mailbox_free(&box, NULL);
}

TEST(a_wait_ends_at_the_deadline_or_when_the_mailbox_is_closed)
{
	const uint64_t deadline = clock_now() + 20 * NS_PER_MS;
	struct mailbox box;

	mailbox_init(&box);
	ck_assert_ptr_null(mailbox_take(&box, deadline));
	ck_assert_uint_ge(clock_now(), deadline);
	mailbox_post(&box, xstrdup("left behind"));
	mailbox_close(&box);
	ck_assert_ptr_null(mailbox_take(&box, NO_DEADLINE));
	mailbox_free(&box, free);
}

static void number(void *counter, void *job)
{
	*(int *)job = (*(int *)counter)++;
}

TEST(a_worker_does_its_jobs_in_order)
{
	int jobs[1000], counter = 0;
	struct mailbox done;
	struct worker *worker;

	mailbox_init(&done);
	worker = worker_new("test", number, &counter, &done);
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		worker_post(worker, &jobs[i]);
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		ck_assert_ptr_eq(mailbox_take(&done, NO_DEADLINE), &jobs[i]);
		ck_assert_int_eq(jobs[i], i);
	}
	ck_assert(worker_free(worker, NULL, NO_DEADLINE));
	mailbox_free(&done, NULL);
}
