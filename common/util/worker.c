#include "common/util/worker.h"

#include "common/util/clock.h"

#include <pthread.h>
#include <sys/eventfd.h>

#define REPORT_EVERY_NS (250 * NS_PER_MS)

struct worker {
	void (*work)(void *context, void *job);
	void *context;
	int done_fd;
	pthread_t thread;

	pthread_mutex_t lock;
	pthread_cond_t wake;
	VEC(void *) waiting, done;
	size_t next; /* In `waiting`. */
	bool stopping;
};

static void *run(void *argument)
{
	struct worker *worker = argument;
	uint64_t reported_at = 0;

	pthread_setname_np(pthread_self(), "numatop-lookup");
	pthread_mutex_lock(&worker->lock);
	while (!worker->stopping) {
		void *job;

		if (!worker->waiting.count) {
			pthread_cond_wait(&worker->wake, &worker->lock);
			reported_at = clock_now();
			continue;
		}
		job = worker->waiting.items[worker->next++];
		if (worker->next == worker->waiting.count)
			worker->next = worker->waiting.count = 0;
		pthread_mutex_unlock(&worker->lock);
		worker->work(worker->context, job);
		pthread_mutex_lock(&worker->lock);
		vec_add(&worker->done, job);
		if (!worker->stopping && worker->done_fd >= 0 &&
		    (!worker->waiting.count || clock_now() > reported_at + REPORT_EVERY_NS)) {
			eventfd_write(worker->done_fd, 1);
			reported_at = clock_now();
		}
	}
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

struct worker *worker_new(void (*work)(void *context, void *job), void *context, int done_fd)
{
	struct worker *worker = xcalloc(1, sizeof(*worker));

	*worker = (struct worker){ .work = work, .context = context, .done_fd = done_fd };
	pthread_mutex_init(&worker->lock, NULL);
	pthread_cond_init(&worker->wake, NULL);
	/* A thread fails to start for want of memory. */
	return xcheck(pthread_create(&worker->thread, NULL, run, worker) ? NULL : worker);
}

bool worker_free(struct worker *worker, void (*release)(void *job), uint64_t timeout_ns)
{
	const struct timespec until = ns_timespec(clock_read(CLOCK_REALTIME) + timeout_ns);

	pthread_mutex_lock(&worker->lock);
	worker->stopping = true;
	pthread_mutex_unlock(&worker->lock);
	pthread_cond_signal(&worker->wake);
	if (pthread_timedjoin_np(worker->thread, NULL, &until))
		return false;
	for (size_t i = worker->next; i < worker->waiting.count; i++)
		release(worker->waiting.items[i]);
	vec_each(job, &worker->done)
		release(*job);
	vec_free(&worker->waiting);
	vec_free(&worker->done);
	free(worker);
	return true;
}

void worker_post(struct worker *worker, void *job)
{
	pthread_mutex_lock(&worker->lock);
	vec_add(&worker->waiting, job);
	pthread_mutex_unlock(&worker->lock);
	pthread_cond_signal(&worker->wake);
}

void *worker_take(struct worker *worker)
{
	void *job;

	pthread_mutex_lock(&worker->lock);
	job = worker->done.count ? worker->done.items[--worker->done.count] : NULL;
	pthread_mutex_unlock(&worker->lock);
	return job;
}
