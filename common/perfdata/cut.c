#include "common/perfdata/cut.h"

/* The periods of a task's samples. */
struct kept_work {
	double kept, all;
};

static uint64_t overlap(struct phase phase, uint64_t from_ns, uint64_t to_ns)
{
	from_ns = MAX(from_ns, phase.from_ns);
	return MAX(MIN(to_ns, phase.to_ns), from_ns) - from_ns;
}

/* Of the open interval so far. */
static double share_of_time(const struct cut *cut)
{
	const uint64_t until_ns = MAX(cut->latest_ns, cut->marked_ns + 1);

	return (double)overlap(cut->phase, cut->marked_ns, until_ns) /
	       (double)(until_ns - cut->marked_ns);
}

/* A process's own is that of its thread 0, as in EVENT_RUNTIME. */
static uint64_t task_key(int pid, int tid)
{
	return (uint64_t)(uint32_t)pid << 32 | (uint32_t)tid;
}

static void note_work(struct cut *cut, const struct event *event, int tid, bool kept)
{
	struct kept_work *work =
		intmap_obtain(&cut->tasks, task_key(event->pid, tid), sizeof(*work), NULL);

	work->all += (double)event->sample.period;
	work->kept += kept * (double)event->sample.period;
}

static uint64_t part_of(uint64_t amount, double share)
{
	return share < 1 ? (uint64_t)((double)amount * share) : amount;
}

/* A task ran when its samples say so. */
static const struct event *cut_runtime(struct cut *cut, const struct event *event, double share)
{
	const struct kept_work *work = intmap_get(&cut->tasks, task_key(event->pid, event->tid));

	if (work && work->all > 0)
		share = work->kept / work->all;
	cut->scaled.runtime.ns = part_of(event->runtime.ns, share);
	cut->scaled.runtime.kernel_ns = part_of(event->runtime.kernel_ns, share);
	cut->scaled.runtime.reaped_ns = part_of(event->runtime.reaped_ns, share);
	return share > 0 ? &cut->scaled : NULL;
}

static const struct event *cut_sum(struct cut *cut, const struct event *event)
{
	const double share = share_of_time(cut);
	struct event *scaled = &cut->scaled;

	*scaled = *event;
	switch (event->type) {
	case EVENT_RUNTIME:
		return cut_runtime(cut, event, share);
	case EVENT_CPU:
		scaled->report.busy_ns = part_of(event->report.busy_ns, share);
		scaled->report.known_ns = part_of(event->report.known_ns, share);
		return scaled;
	case EVENT_CENSUS:
		scaled->census.watched_ns = part_of(event->census.watched_ns, share);
		return scaled;
	case EVENT_TRAFFIC:
		scaled->traffic.figures.read *= share;
		scaled->traffic.figures.written *= share;
		scaled->traffic.figures.total *= share;
		return share > 0 ? scaled : NULL;
	case EVENT_NODE_STATE:
	case EVENT_LOST:
	case EVENT_THROTTLE:
		return share > 0 ? event : NULL;
	default:
		return event;
	}
}

const struct event *cut_event(struct cut *cut, const struct event *event)
{
	uint64_t at_ns;
	bool kept;

	cut->origin = cut->origin ?: event->time;
	at_ns = MAX(event->time, cut->origin) - cut->origin;
	cut->latest_ns = MAX(cut->latest_ns, at_ns);
	if (cut->marked_ns >= cut->phase.to_ns)
		return NULL;
	if (event->type != EVENT_SAMPLE)
		return cut_sum(cut, event);
	kept = at_ns >= cut->phase.from_ns && at_ns < cut->phase.to_ns;
	if (event->sample.measure == MEASURE_MEMORY) {
		note_work(cut, event, event->tid, kept);
		note_work(cut, event, 0, kept);
	}
	return kept ? event : NULL;
}

bool cut_interval(struct cut *cut, struct interval_end *mark)
{
	const uint64_t until_ns = cut->marked_ns + mark->length_ns;

	mark->length_ns = overlap(cut->phase, cut->marked_ns, until_ns);
	if (mark->wall_ns && until_ns > cut->phase.to_ns)
		mark->wall_ns -= until_ns - cut->phase.to_ns;
	/* The last events of an interval were made as it ended, which sets our clock right. */
	if (cut->origin)
		cut->origin += cut->latest_ns - until_ns;
	cut->latest_ns = cut->marked_ns = until_ns;
	cut_free(cut);
	return mark->length_ns;
}

void cut_free(struct cut *cut)
{
	intmap_clear(&cut->tasks, free);
}
