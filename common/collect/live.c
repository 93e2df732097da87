#include "common/collect/live.h"

#include "common/util/mailbox.h"

#define SLIVER_NS (100 * NS_PER_MS)
/* After a short first interval, each is this many times the last, up to the usual length. */
#define INTERVAL_GROWTH 4
#define SHORTEST_REFRESH_NS (500 * NS_PER_MS)

struct live_commands {
	bool refresh, finish;
	struct collect_request request;
};

struct live {
	struct collector *collector;
	struct live_schedule schedule;
	pthread_t thread;
	struct mailbox inbox;	  /* Of struct live_commands. It is closed to stop the thread. */
	struct mailbox snapshots; /* It holds one at most. */
	struct live_commands sent;

	/* The thread's own. */
	struct live_commands commands;
	uint64_t interval_start, interval_end, deadline, length_ns;
	unsigned long count;
	bool accumulating;
	unsigned int window;
};

/* Sleeps until the next round is due, or until there are new commands. */
static void rest(struct live *live)
{
	const uint64_t now = clock_now();
	const uint64_t rest_ns = collector_rest_ns(live->collector), round = now + rest_ns;
	/* An interval's end takes the place of a round that would fall just before it. */
	const bool ends = live->interval_end > now && live->interval_end < round + rest_ns / 4;
	uint64_t until = ends ? live->interval_end : round;
	bool refresh = false;

	if (live->commands.finish && mailbox_is_empty(&live->snapshots))
		until = NO_WAIT;
	for (struct live_commands *news; (news = mailbox_take(&live->inbox, until)); free(news)) {
		live->commands = *news;
		refresh |= news->refresh;
		until = NO_WAIT;
	}
	live->commands.refresh = refresh;
}

static void schedule_end(struct live *live, uint64_t end)
{
	/* No sliver of an interval before the deadline. */
	const uint64_t sliver = MIN(SLIVER_NS, live->schedule.interval_ns / 4);

	live->interval_end = end + sliver >= live->deadline ? live->deadline : end;
}

/* Returns whether that was the last interval. */
static bool end_interval(struct live *live)
{
	const struct live_commands *commands = &live->commands;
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
	live->length_ns = MIN(INTERVAL_GROWTH * live->length_ns, schedule->interval_ns);
	schedule_end(live, (punctual ? live->interval_end : now) + live->length_ns);
	snapshot->last = last;
	mailbox_post(&live->snapshots, snapshot);
	return last;
}

/* Figures from before a change are dropped, so as not to mix. Returns whether there was one. */
static bool apply_request(struct live *live, const struct collect_request *request)
{
	const bool retune = collector_would_retune(live->collector, request->extras);

	collector_focus(live->collector, request->pid, request->depth);
	collector_request(live->collector, &request->machine);
	if (!retune && (!live->accumulating || request->accumulate) &&
	    request->window == live->window)
		return false;
	live->window = request->window;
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
		const struct live_commands *commands = &live->commands;
		bool complete;

		rest(live);
		if (mailbox_is_closed(&live->inbox)) {
			collector_conclude(live->collector);
			return NULL;
		}
		complete = collector_round(live->collector);
		if (apply_request(live, &commands->request) || commands->refresh ||
		    (collector_has_news(live->collector) && !live->schedule.count))
			live->interval_end =
				MIN(live->interval_end, live->interval_start + SHORTEST_REFRESH_NS);
		if (!mailbox_is_empty(&live->snapshots) ||
		    (!commands->finish && clock_now() < live->interval_end))
			continue;
		postponed = !complete && !postponed;
		if (!postponed && end_interval(live))
			return NULL;
	}
}

static void release(struct live *live)
{
	collector_free(live->collector);
	snapshot_release(live_take(live));
	mailbox_free(&live->snapshots, NULL);
	mailbox_free(&live->inbox, free);
	free(live);
}

int live_start(struct live **result, struct collector *collector,
	       const struct live_schedule *schedule, struct error *error)
{
	struct live *live = xcalloc(1, sizeof(*live));
	int code;

	live->collector = collector;
	live->schedule = *schedule;
	live->length_ns = schedule->first_ns;
	live->sent.request = live->commands.request = schedule->request;
	collector_focus(collector, schedule->request.pid, schedule->request.depth);
	mailbox_init(&live->inbox);
	mailbox_init(&live->snapshots);

	live->interval_start = clock_now();
	live->deadline =
		schedule->duration_ns ? live->interval_start + schedule->duration_ns : UINT64_MAX;
	schedule_end(live, live->interval_start + schedule->first_ns);

	code = -mailbox_make_pollable(&live->snapshots);
	if (code == 0)
		code = pthread_create(&live->thread, NULL, run, live);
	if (code) {
		release(live);
		return error_set(error, code, "Cannot start the collector. %s.", strerror(code));
	}
	*result = live;
	return 0;
}

bool live_stop(struct live *live)
{
	struct timespec until;

	if (!live)
		return true;
	until = ns_timespec(clock_read(CLOCK_REALTIME) + live->schedule.stop_ns);
	mailbox_close(&live->inbox);
	/* It may be waiting for a watched process's lock, and then ends with the program. */
	if (pthread_timedjoin_np(live->thread, NULL, &until))
		return false;
	release(live);
	return true;
}

int live_fd(const struct live *live)
{
	return live->snapshots.fd;
}

struct snapshot *live_take(struct live *live)
{
	return mailbox_take(&live->snapshots, NO_WAIT);
}

static void send_commands(struct live *live, bool refresh)
{
	live->sent.refresh = refresh;
	mailbox_post(&live->inbox, xmemdup(&live->sent, sizeof(live->sent)));
}

void live_refresh(struct live *live)
{
	send_commands(live, true);
}

void live_finish(struct live *live)
{
	live->sent.finish = true;
	send_commands(live, false);
}

void live_request(struct live *live, const struct collect_request *request)
{
	const struct collect_request *last = &live->sent.request;
	const struct machine_request *a = &request->machine, *b = &last->machine;

	if (request->accumulate == last->accumulate && request->pid == last->pid &&
	    request->window == last->window && request->depth == last->depth &&
	    a->node_states == b->node_states && a->first_touches == b->first_touches &&
	    a->inventory.parts == b->inventory.parts &&
	    a->inventory.background_parts == b->inventory.background_parts &&
	    a->inventory.focus == b->inventory.focus &&
	    request->extras.every_level == last->extras.every_level &&
	    request->extras.cache_events == last->extras.cache_events)
		return;
	live->sent.request = *request;
	send_commands(live, false);
}
