#include "common/util/worker.h"

#include "common/util/clock.h"

#define ANNOUNCE_EVERY_NS (250 * NS_PER_MS)

struct worker {
	const char *name;
	void (*work)(void *context, void *job);
	void *context;
	struct mailbox jobs, *done;
	pthread_t thread;
};

static void *run(void *argument)
{
	struct worker *worker = argument;
	uint64_t silent_since = 0;

	pthread_setname_np(pthread_self(), worker->name);
	for (void *job; (job = mailbox_take(&worker->jobs, NO_DEADLINE));) {
		silent_since = silent_since ? silent_since : clock_now();
		worker->work(worker->context, job);
		if (!worker->done)
			continue;
		if (worker_has_backlog(worker) && clock_now() < silent_since + ANNOUNCE_EVERY_NS) {
			mailbox_post_quietly(worker->done, job);
		} else {
			mailbox_post(worker->done, job);
			silent_since = 0;
		}
	}
	return NULL;
}

struct worker *worker_new(const char *name, void (*work)(void *context, void *job), void *context,
			  struct mailbox *done)
{
	struct worker *worker = xcalloc(1, sizeof(*worker));

	*worker = (struct worker){ .name = name, .work = work, .context = context, .done = done };
	mailbox_init(&worker->jobs);
	if (pthread_create(&worker->thread, NULL, run, worker) == 0)
		return worker;
	free(worker);
	return NULL;
}

bool worker_free(struct worker *worker, void (*release)(void *job), uint64_t timeout_ns)
{
	const struct timespec until = ns_timespec(clock_read(CLOCK_REALTIME) + timeout_ns);

	mailbox_close(&worker->jobs);
	if (pthread_timedjoin_np(worker->thread, NULL, timeout_ns == NO_DEADLINE ? NULL : &until))
		return false;
	mailbox_free(&worker->jobs, release);
	free(worker);
	return true;
}

void worker_post(struct worker *worker, void *job)
{
	mailbox_post(&worker->jobs, job);
}

bool worker_has_backlog(struct worker *worker)
{
	return !mailbox_is_empty(&worker->jobs);
}
