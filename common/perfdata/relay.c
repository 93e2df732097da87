#include "common/perfdata/relay.h"

#include <pthread.h>

struct relay {
	relay_taker *take;
	void *context;
	pthread_t thread;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	const struct sequence *batches[REORDER_LIFE];
	unsigned long sent, taken;
	bool ended;
};

static void *run(void *context)
{
	struct relay *relay = context;

	pthread_setname_np(pthread_self(), "numatop-fold");
	pthread_mutex_lock(&relay->lock);
	while (relay->taken < relay->sent || !relay->ended) {
		if (relay->taken == relay->sent) {
			pthread_cond_wait(&relay->changed, &relay->lock);
			continue;
		}
		pthread_mutex_unlock(&relay->lock);
		relay->take(relay->context, relay->batches[relay->taken % REORDER_LIFE]);
		pthread_mutex_lock(&relay->lock);
		relay->taken++;
		pthread_cond_signal(&relay->changed);
	}
	pthread_mutex_unlock(&relay->lock);
	return NULL;
}

struct relay *relay_new(relay_taker *take, void *context)
{
	struct relay *relay = xcalloc(1, sizeof(*relay));

	relay->take = take;
	relay->context = context;
	pthread_mutex_init(&relay->lock, NULL);
	pthread_cond_init(&relay->changed, NULL);
	/* A thread fails to start for want of memory. */
	return xcheck(pthread_create(&relay->thread, NULL, run, relay) ? NULL : relay);
}

void relay_send(struct relay *relay, const struct sequence *batch)
{
	pthread_mutex_lock(&relay->lock);
	relay->batches[relay->sent++ % REORDER_LIFE] = batch;
	pthread_cond_signal(&relay->changed);
	while (relay->sent - relay->taken == REORDER_LIFE)
		pthread_cond_wait(&relay->changed, &relay->lock);
	pthread_mutex_unlock(&relay->lock);
}

void relay_free(struct relay *relay)
{
	pthread_mutex_lock(&relay->lock);
	relay->ended = true;
	pthread_cond_signal(&relay->changed);
	pthread_mutex_unlock(&relay->lock);
	pthread_join(relay->thread, NULL);
	free(relay);
}
