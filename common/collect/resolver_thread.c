#include "common/collect/resolver_thread.h"

#include "common/sys/procfs.h"
#include "common/util/clock.h"
#include "common/util/worker.h"

#include <unistd.h>

/* A thread that sleeps through two looks in a row, at the same program, is blocked. */
#define LOOK_EVERY_NS (40 * NS_PER_MS)

struct resolver_thread {
	struct program_tools tools;
	struct worker *worker;
	struct mailbox done;
	struct program *blocked_on;

	pthread_mutex_t lock;
	int tid;
	struct program *const *programs;
	size_t begun, count;
};

static struct program *begin_next(struct resolver_thread *thread)
{
	struct program *program = NULL;

	pthread_mutex_lock(&thread->lock);
	if (thread->begun < thread->count)
		program = thread->programs[thread->begun++];
	thread->tid = thread->tid ? thread->tid : gettid();
	pthread_mutex_unlock(&thread->lock);
	return program;
}

static void work(void *context, void *job)
{
	struct resolver_thread *thread = context;

	(void)job;
	for (struct program *program; (program = begin_next(thread));)
		program_resolve(program, &thread->tools);
}

struct resolver_thread *resolver_thread_new(const struct platform *platform,
					    const struct topology *topology, bool follows_mappings)
{
	struct resolver_thread *thread = xcalloc(1, sizeof(*thread));
	const int sole = topology_sole_memory(topology);

	thread->tools = (struct program_tools){
		.decoder.platform = platform,
		.sole_node = sole == NO_NODE ? NO_NODE : topology->nodes.items[sole].id,
		.follows_mappings = follows_mappings,
	};
	if (sole == NO_NODE)
		physmap_read(&thread->tools.physmap, "", topology);
	pthread_mutex_init(&thread->lock, NULL);
	mailbox_init(&thread->done);
	/* A thread fails to start for want of memory. */
	thread->worker = xcheck(worker_new("numatop-resolve", work, thread, &thread->done));
	return thread;
}

bool resolver_thread_has_ended(struct resolver_thread *thread)
{
	return !mailbox_is_empty(&thread->done);
}

void resolver_thread_free(struct resolver_thread *thread)
{
	if (!thread || (thread->blocked_on && !resolver_thread_has_ended(thread)))
		return;
	worker_free(thread->worker, NULL, NO_DEADLINE);
	mailbox_free(&thread->done, NULL);
	program_free(thread->blocked_on);
	physmap_free(&thread->tools.physmap);
	unwinder_free(thread->tools.unwinder);
	free(thread);
}

struct program_tools *resolver_thread_tools(struct resolver_thread *thread)
{
	return &thread->tools;
}

/* `asleep_at` is how many programs had been begun at the last look, if the thread slept then. */
static void look(struct resolver_thread *thread, size_t *asleep_at)
{
	bool asleep;
	int tid;

	pthread_mutex_lock(&thread->lock);
	tid = thread->tid;
	pthread_mutex_unlock(&thread->lock);
	/* One that is slow, or has to wait for a CPU, will get there. */
	asleep = tid && procfs_is_asleep("", getpid(), tid);

	pthread_mutex_lock(&thread->lock);
	if (asleep && thread->begun && thread->begun == *asleep_at) {
		thread->blocked_on = thread->programs[thread->begun - 1];
		thread->count = thread->begun;
	}
	*asleep_at = asleep ? thread->begun : 0;
	pthread_mutex_unlock(&thread->lock);
}

size_t resolver_thread_run(struct resolver_thread *thread, struct program *const *programs,
			   size_t count, bool may_give_up)
{
	size_t asleep_at = 0;

	pthread_mutex_lock(&thread->lock);
	thread->programs = programs;
	thread->count = count;
	thread->begun = 0;
	pthread_mutex_unlock(&thread->lock);
	worker_post(thread->worker, thread);
	while (!mailbox_take(&thread->done,
			     may_give_up ? clock_now() + LOOK_EVERY_NS : NO_DEADLINE)) {
		look(thread, &asleep_at);
		if (thread->blocked_on)
			return asleep_at - 1;
	}
	return count;
}
