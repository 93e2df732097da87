#include "team.h"

#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

struct team_member {
	struct team *team;
	int index;
	pthread_t thread;
	pid_t tid;
	struct load_counts tally;
};

struct team {
	const struct mgen_options *options;
	const struct buffer *buffers;
	pthread_barrier_t named;
	pthread_barrier_t released;
	struct team_member workers[];
};

static void *worker_main(void *argument)
{
	struct team_member *worker = argument;
	struct team *team = worker->team;
	char name[32];

	snprintf(name, sizeof(name), "worker%d", worker->index);
	prctl(PR_SET_NAME, name);
	worker->tid = gettid();
	pthread_barrier_wait(&team->named);
	pthread_barrier_wait(&team->released);
	worker->tally = work_run(team->options, team->buffers, worker->index);
	return NULL;
}

struct team *team_new(const struct mgen_options *options, const struct buffer buffers[SIDES])
{
	struct team *team = calloc(1, sizeof(*team) + options->threads * sizeof(team->workers[0]));

	if (!team)
		err(EXIT_FAILURE, "cannot start %d threads", options->threads);
	team->options = options;
	team->buffers = buffers;
	pthread_barrier_init(&team->named, NULL, options->threads + 1);
	pthread_barrier_init(&team->released, NULL, options->threads + 1);
	for (int i = 0; i < options->threads; i++) {
		struct team_member *worker = &team->workers[i];

		*worker = (struct team_member){ .team = team, .index = i };
		errno = pthread_create(&worker->thread, NULL, worker_main, worker);
		if (errno)
			err(EXIT_FAILURE, "cannot start thread %d of %d", i + 1, options->threads);
	}
	pthread_barrier_wait(&team->named);
	return team;
}

void team_free(struct team *team)
{
	pthread_barrier_destroy(&team->released);
	pthread_barrier_destroy(&team->named);
	free(team);
}

pid_t team_tid(const struct team *team, int index)
{
	return team->workers[index].tid;
}

struct load_counts team_run(struct team *team)
{
	struct load_counts total = { 0 };

	if (!team->options->threads)
		return work_run(team->options, team->buffers, 0);

	pthread_barrier_wait(&team->released);
	for (int i = 0; i < team->options->threads; i++) {
		const struct team_member *worker = &team->workers[i];

		pthread_join(worker->thread, NULL);
		for (int side = 0; side < SIDES; side++) {
			total.loads[side] += worker->tally.loads[side];
			total.cpu_ns[side] += worker->tally.cpu_ns[side];
		}
	}
	return total;
}
