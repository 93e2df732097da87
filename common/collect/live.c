#include "common/collect/live.h"

#include "common/util/clock.h"

#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Pages have to be looked up before they are unmapped, and code before its process ends. */
#define ROUND_NS (100 * NS_PER_MS)
/* Past this the samplers' buffers would outgrow the caches, and rounds come sooner. */
#define BUSY_ROUND_EVENTS 8192
#define SHORTEST_REFRESH_NS (500 * NS_PER_MS)
#define STOP_TIMEOUT_NS (700 * NS_PER_MS)

struct live_commands {
	bool refresh, finish, stop;
	struct collect_request request;
};

struct live {
	struct collector *collector;
	struct live_schedule schedule;
	pthread_t thread;
	int ready_fd;

	pthread_mutex_t lock;
	pthread_cond_t wake;
	struct live_commands commands;
	struct snapshot *ready;

	/* The thread's own. */
	uint64_t interval_start, interval_end, deadline, rest_ns;
	unsigned long count;
	bool accumulating;
};

uint64_t live_rest_ns(size_t events, uint64_t last_ns)
{
	return events > BUSY_ROUND_EVENTS ? ROUND_NS / 10
					  : CLAMP(2 * last_ns, ROUND_NS / 10, ROUND_NS);
}

/* Sleeps until the next round is due. Returns false if the last snapshot has not been taken. */
static bool rest(struct live *live, struct live_commands *commands)
{
	const uint64_t now = clock_now();
	const uint64_t round = now + live->rest_ns;
	/* An interval's end takes the place of a round that would fall just before it. */
	const bool ends = live->interval_end > now && live->interval_end < round + ROUND_NS / 4;
	const struct timespec until = ns_timespec(ends ? live->interval_end : round);
	bool vacant;

	pthread_mutex_lock(&live->lock);
	if (!live->commands.stop && !(live->commands.finish && !live->ready))
		pthread_cond_timedwait(&live->wake, &live->lock, &until);
	*commands = live->commands;
	live->commands.refresh = false;
	vacant = !live->ready;
	pthread_mutex_unlock(&live->lock);
	return vacant;
}

static void schedule_end(struct live *live, uint64_t end)
{
	/* No sliver of an interval before the deadline. */
	const uint64_t sliver = MIN(ROUND_NS, live->schedule.interval_ns / 4);

	live->interval_end = end + sliver >= live->deadline ? live->deadline : end;
}

static void publish(struct live *live, struct snapshot *snapshot)
{
	pthread_mutex_lock(&live->lock);
	live->ready = snapshot;
	eventfd_write(live->ready_fd, 1);
	pthread_mutex_unlock(&live->lock);
}

/* Returns whether that was the last interval. */
static bool end_interval(struct live *live, const struct live_commands *commands)
{
	const struct live_schedule *schedule = &live->schedule;
	const uint64_t now = clock_now();
	/* Keep to the beat, unless this interval was off it. */
	const bool punctual =
		now >= live->interval_end && now - live->interval_end < schedule->interval_ns / 4;
	struct snapshot *snapshot =
		collector_snapshot(live->collector, commands->request.accumulate);
	const bool last = snapshot->last || commands->finish || now >= live->deadline ||
			  ++live->count == schedule->count ||
			  (schedule->until_empty && !snapshot->census.processes);

	live->interval_start = now;
	live->accumulating = commands->request.accumulate;
	schedule_end(live, (punctual ? live->interval_end : now) + schedule->interval_ns);
	snapshot->last = last;
	publish(live, snapshot);
	return last;
}

/* Figures from before a change are dropped, so as not to mix. Returns whether there was one. */
static bool apply_request(struct live *live, const struct collect_request *request)
{
	const bool retune = collector_would_retune(live->collector, request->extras);

	collector_focus(live->collector, request->pid, request->depth);
	if (!retune && (!live->accumulating || request->accumulate))
		return false;
	snapshot_release(collector_snapshot(live->collector, false));
	if (retune)
		collector_retune(live->collector, request->extras);
	live->accumulating = false;
	live->interval_start = clock_now();
	live->interval_end = live->deadline;
	return true;
}

static void *run(void *context)
{
	struct live *live = context;
	bool postponed = false;

	pthread_setname_np(pthread_self(), "numatop-collect");
	for (;;) {
		struct live_commands commands;
		const bool vacant = rest(live, &commands);
		bool complete;

		if (commands.stop) {
			collector_conclude(live->collector);
			return NULL;
		}
		complete = collector_round(live->collector);
		live->rest_ns =
			live_rest_ns(collector_round_events(live->collector), live->rest_ns);
		if (apply_request(live, &commands.request))
			commands.refresh = true;
		if (commands.refresh)
			live->interval_end =
				MIN(live->interval_end, live->interval_start + SHORTEST_REFRESH_NS);
		if (!vacant || (!commands.finish && clock_now() < live->interval_end))
			continue;
		postponed = !complete && !postponed;
		if (!postponed && end_interval(live, &commands))
			return NULL;
	}
}

static void release(struct live *live)
{
	collector_free(live->collector);
	snapshot_release(live->ready);
	close(live->ready_fd);
	free(live);
}

int live_start(struct live **result, struct collector *collector,
	       const struct live_schedule *schedule, struct error *error)
{
	struct live *live = xcalloc(1, sizeof(*live));
	pthread_condattr_t monotonic;
	int code;

	live->collector = collector;
	live->schedule = *schedule;
	live->commands.request = schedule->request;
	collector_focus(collector, schedule->request.pid, schedule->request.depth);
	pthread_mutex_init(&live->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&live->wake, &monotonic);

	live->interval_start = clock_now();
	live->deadline =
		schedule->duration_ns ? live->interval_start + schedule->duration_ns : UINT64_MAX;
	schedule_end(live, live->interval_start + schedule->first_ns);

	live->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	code = live->ready_fd < 0 ? errno : pthread_create(&live->thread, NULL, run, live);
	if (code) {
		release(live);
		return error_set(error, code, "Cannot start the collector. %s.", strerror(code));
	}
	*result = live;
	return 0;
}

static void command(struct live *live, bool *flag, bool value)
{
	pthread_mutex_lock(&live->lock);
	*flag = value;
	pthread_mutex_unlock(&live->lock);
	pthread_cond_signal(&live->wake);
}

bool live_stop(struct live *live)
{
	const struct timespec until = ns_timespec(clock_read(CLOCK_REALTIME) + STOP_TIMEOUT_NS);

	if (!live)
		return true;
	command(live, &live->commands.stop, true);
	/* It may be waiting for a watched process's lock, and then ends with the program. */
	if (pthread_timedjoin_np(live->thread, NULL, &until))
		return false;
	release(live);
	return true;
}

int live_fd(const struct live *live)
{
	return live->ready_fd;
}

struct snapshot *live_take(struct live *live)
{
	struct snapshot *snapshot;
	eventfd_t ignored;

	pthread_mutex_lock(&live->lock);
	eventfd_read(live->ready_fd, &ignored);
	snapshot = live->ready;
	live->ready = NULL;
	pthread_mutex_unlock(&live->lock);
	return snapshot;
}

void live_refresh(struct live *live)
{
	command(live, &live->commands.refresh, true);
}

void live_finish(struct live *live)
{
	command(live, &live->commands.finish, true);
}

void live_request(struct live *live, const struct collect_request *request)
{
	pthread_mutex_lock(&live->lock);
	live->commands.request = *request;
	pthread_mutex_unlock(&live->lock);
}
