#include "common/app/travel.h"

#include "common/util/mailbox.h"

#include <math.h>

/* Without --interval, a step is a whole number of seconds. Each has to be advised for the index. */
#define MOST_STEPS 1000
/* A long step is this many intervals. */
#define FAR_INTERVALS 20
/* How often to look whether a history has grown, and how fast it plays. */
#define HISTORY_BEAT_NS NS_PER_S
#define INDEX_BEAT_NS (NS_PER_S / 4)
#define MINUTE_NS (60 * NS_PER_S)

static bool is_indexing(const struct travel *travel)
{
	return travel->seeker && seeker_is_indexing(travel->seeker);
}

/* Renews what can be reached, and its chart. */
static int survey(struct travel *travel, struct error *error)
{
	struct timebar *bar = &travel->screen->timebar;
	const struct period bounds = travel->run->feed.recall.span;
	struct period whole;
	int status;

	if (travel->seeker)
		travel->history = seeker_index(travel->seeker);
	if (!travel->history)
		return 0;
	status = history_extent(travel->history, &whole, error);
	if (status)
		return status;
	if (bar->of_history) {
		bar->start_ns = whole.from_ns;
		whole.from_ns = MAX(whole.from_ns, bounds.from_ns);
		if (travel->run->options->to.kind)
			whole.until_ns = CLAMP(bounds.until_ns, whole.from_ns, whole.until_ns);
	}
	if (whole.from_ns == bar->whole.from_ns && whole.until_ns == bar->whole.until_ns &&
	    bar->points.count == timebar_width())
		return 0;
	bar->whole = whole;
	bar->points.count = 0;
	while (bar->points.count < timebar_width())
		vec_add(&bar->points, (struct history_point){ 0 });
	return history_chart(travel->history, whole, bar->points.items, bar->points.count, error);
}

/* As history_find(), but only within the bounds. */
static int find(const struct travel *travel, uint64_t time_ns, enum bearing direction,
		struct period *found, struct error *error)
{
	const struct period whole = travel->screen->timebar.whole;
	const int status = history_find(travel->history, time_ns, direction, found, error);

	if (status == -ENOENT ||
	    (!status && (found->until_ns <= whole.from_ns || found->from_ns >= whole.until_ns)))
		return error_set(error, ENOENT, "There is no %s interval.",
				 direction == FORWARD ? "later" : "earlier");
	return status;
}

/* The interval at that time, or beside it in that direction if it is in a gap; or an end. */
static int find_near(const struct travel *travel, uint64_t time_ns, enum bearing direction,
		     struct period *found, struct error *error)
{
	const struct period whole = travel->screen->timebar.whole;
	int status;

	if (is_indexing(travel) && time_ns >= whole.until_ns)
		return error_set(error, ENOENT, "That time has not been indexed yet.");
	time_ns = CLAMP(time_ns, whole.from_ns, whole.until_ns - 1);
	status = find(travel, time_ns, FORWARD, found, error);
	if (status == -ENOENT || (!status && direction == BACKWARD && found->from_ns > time_ns))
		return find(travel, time_ns, BACKWARD, found, error)
			       ? find(travel, time_ns, FORWARD, found, error)
			       : 0;
	return status;
}

static int find_finding(const struct travel *travel, struct period here, enum bearing direction,
			struct period *found, struct error *error)
{
	struct history_point point = { 0 };
	uint64_t began_ns;
	int status = history_find_finding(travel->history,
					  direction == FORWARD ? here.until_ns - 1 : here.from_ns,
					  direction, &began_ns, error);

	/* One that began before --from may have lasted beyond it. */
	if (status == 0)
		status = find_near(travel, began_ns, FORWARD, found, error)
				 ?: history_chart(travel->history, *found, &point, 1, error);
	if (status == -ENOENT || (!status && (!point.finding || found->until_ns == here.until_ns)))
		return error_set(error, ENOENT, "No finding begins %s.",
				 travel->screen->timebar.sums_all ? "in this recording"
				 : direction == FORWARD		  ? "later than this"
								  : "earlier than this");
	return status;
}

/* Smaller findings since, and greater ones of other days, do not hide last night's. */
static int find_worst(const struct travel *travel, struct period *found, struct error *error)
{
	struct period day = travel->screen->timebar.whole;
	uint64_t time_ns;
	int status;

	day.from_ns = day.until_ns - MIN(period_length(day), DAY_NS);
	status = find_near(travel, day.from_ns, FORWARD, found, error)
			 ?: history_find_worst(travel->history,
					       (struct period){ found->from_ns, day.until_ns },
					       &time_ns, error);
	if (status == -ENOENT)
		return error_set(error, ENOENT, "There is no finding from %s on.",
				 timebar_format(&travel->screen->timebar, day.from_ns).text);
	return status ?: find_near(travel, time_ns, FORWARD, found, error);
}

/* A time of day is the one nearest to the cursor, of those that are within the bounds. */
static int find_typed(const struct travel *travel, struct period *found, struct error *error)
{
	struct timebar *bar = &travel->screen->timebar;
	const struct period whole = bar->whole;
	const uint64_t margin_ns = MIN(DAY_NS / 2, period_middle(whole) - whole.from_ns);
	uint64_t base_ns =
		CLAMP(travel->cursor_ns, whole.from_ns + margin_ns, whole.until_ns - margin_ns);
	struct given_moment moment;
	double time_ns;
	int status;

	if (moment_parse(&moment, "time", bar->typed, error))
		return error_set(error, EINVAL,
				 "That is no time. Give 03:10, 2026-12-30 03:10, or seconds from "
				 "the start.");
	if (moment.kind == MOMENT_SINCE_START)
		base_ns = bar->start_ns;
	else if (bar->undated)
		return error_set(error, EINVAL,
				 "It is not known when this recording began, so give seconds.");
	time_ns = (double)base_ns + moment_after(&moment, base_ns) * NS_PER_S;
	/* The minute in which it starts is not outside it. */
	if (time_ns > (double)whole.until_ns ||
	    time_ns + (double)(moment.kind == MOMENT_SINCE_START ? NS_PER_S : MINUTE_NS) <=
		    (double)whole.from_ns)
		return error_set(error, ENOENT, "That time is not between %s and %s.",
				 timebar_format(bar, whole.from_ns).text,
				 timebar_format(bar, whole.until_ns).text);
	status = find_near(travel, (uint64_t)time_ns, FORWARD, found, error);
	if (status == 0 && (double)found->from_ns > time_ns + NS_PER_S)
		error_set(&bar->message, 0,
			  "Nothing is stored of that time. This is what follows.");
	return status;
}

static int locate(const struct travel *travel, enum time_move move, struct period *found,
		  struct error *error)
{
	const struct timebar *bar = &travel->screen->timebar;
	/* From the sum of all, a step back leads to the end, and a step on to the start. */
	struct period here = { bar->whole.until_ns, bar->whole.from_ns };
	const bool backwards =
		move == MOVE_BACK || move == MOVE_FAR_BACK || move == MOVE_EARLIER_FINDING;
	uint64_t far_ns;
	int status;

	if (!travel->history)
		return error_set(error, ENOENT, "%s", travel->refusal.text);
	/* These start from the end. */
	if (is_indexing(travel) && (move == MOVE_WORST || (bar->sums_all && backwards)))
		return error_set(error, ENOENT, "The end has not been indexed yet.");
	status = bar->sums_all ? 0 : find_near(travel, travel->cursor_ns, FORWARD, &here, error);
	if (status)
		return status;
	far_ns = FAR_INTERVALS * (bar->sums_all ? travel->step_ns : period_length(here));
	switch (move) {
	case MOVE_BACK:
		return find(travel, here.from_ns, BACKWARD, found, error);
	case MOVE_ON:
		return find(travel, here.until_ns, FORWARD, found, error);
	case MOVE_FAR_BACK:
		return find_near(travel,
				 (bar->sums_all ? here.from_ns : period_middle(here)) - far_ns,
				 BACKWARD, found, error);
	case MOVE_FAR_ON:
		return find_near(travel,
				 (bar->sums_all ? here.until_ns : period_middle(here)) + far_ns,
				 FORWARD, found, error);
	case MOVE_EARLIER_FINDING:
	case MOVE_LATER_FINDING:
		return find_finding(travel, here, move == MOVE_LATER_FINDING ? FORWARD : BACKWARD,
				    found, error);
	case MOVE_WORST:
		return find_worst(travel, found, error);
	case MOVE_TO_TYPED:
		return find_typed(travel, found, error);
	case MOVE_TO_CLICKED:
		return find_near(travel, bar->clicked_ns, FORWARD, found, error);
	default:
		return find_near(travel, move == MOVE_FIRST ? 0 : UINT64_MAX, FORWARD, found,
				 error);
	}
}

/* Intervals accumulate only while they follow each other. The details are of single ones. */
static int go(struct travel *travel, enum time_move move, struct error *error)
{
	struct timebar *bar = &travel->screen->timebar;
	const bool adds = move == MOVE_ON && travel->screen->accumulating && !bar->sums_all;
	struct period found, span;
	struct snapshot *summary;
	int status = locate(travel, move, &found, error);

	if (status)
		return status;
	span = (struct period){ adds ? bar->at.from_ns : found.from_ns, found.until_ns };
	status = history_read(travel->history, span, &summary, error);
	if (status)
		return status;
	browser_jump(&travel->screen->browser, summary);
	snapshot_release(summary);
	if (move == MOVE_EARLIER_FINDING || move == MOVE_LATER_FINDING || move == MOVE_WORST)
		browser_select_culprit(&travel->screen->browser);
	travel->moved = travel->news = true;
	travel->cursor_ns = period_middle(found);
	travel->play_at = clock_now() + (travel->seeker ? travel->step_ns : HISTORY_BEAT_NS);
	bar->at = span;
	bar->sums_all = false;
	bar->sums_steps = adds;
	if (travel->seeker)
		seeker_want(travel->seeker, adds ? 0 : travel->cursor_ns);
	return 0;
}

void travel_move(struct travel *travel, enum time_move move)
{
	struct timebar *bar = &travel->screen->timebar;
	struct error error = travel->refusal;
	const int status =
		bar->seeks ? survey(travel, &error) ?: go(travel, move, &error) : -ESPIPE;

	travel->pending = status == -ENOENT && is_indexing(travel) ? move : MOVE_NONE;
	if (status == 0 || travel->pending)
		travel->screen->paused = !(move == MOVE_LAST && bar->of_history);
	else
		bar->message = error;
}

void travel_open(struct travel *travel, struct run *run, struct screen *screen)
{
	const struct options *options = run->options;
	struct timebar *bar = &screen->timebar;

	*travel = (struct travel){ run, screen, .history = run->feed.recall.history };
	if (!options->input_path || options->diff_path)
		return;
	travel->step_ns =
		(uint64_t)(NS_PER_S *
			   (options->interval_s
				    ?: MAX(ceil(run->feed.next->seconds / MOST_STEPS), 1)));
	bar->shown = true;
	bar->cut = options->from.kind || options->to.kind;
	bar->seeks = bar->of_history = travel->history;
	if (!bar->of_history && run->feed.file < 0)
		error_set(&travel->refusal, ESPIPE,
			  "A recording from a pipe cannot seek. Save it as a file, and open that.");
	else if (!bar->of_history)
		bar->seeks =
			seeker_start(&travel->seeker, run, travel->step_ns, &travel->refusal) == 0;
	else if (!options->interval_s && !options->iterations)
		travel_move(travel, MOVE_LAST);
}

void travel_close(struct travel *travel)
{
	seeker_free(travel->seeker);
}

static struct period period_of(const struct travel *travel, const struct snapshot *snapshot)
{
	const uint64_t until_ns = seeker_time_of(travel->run, snapshot);

	return (struct period){ until_ns - (snapshot->until_ns - snapshot->from_ns), until_ns };
}

void travel_follow(struct travel *travel, const struct snapshot *snapshot)
{
	struct timebar *bar = &travel->screen->timebar;
	const struct period at = period_of(travel, snapshot);

	if (!bar->start_ns)
		bar->start_ns = at.from_ns - snapshot->from_ns - travel->run->feed.phase.from_ns;
	bar->undated = !snapshot->wall_ns;
	bar->at = at;
	bar->sums_all = !bar->of_history && !travel->run->options->interval_s;
	travel->cursor_ns = MAX(period_middle(at), at.until_ns - travel->step_ns / 2);
}

int travel_fd(const struct travel *travel)
{
	return travel->seeker ? seeker_fd(travel->seeker) : -1;
}

static bool is_playing(const struct travel *travel)
{
	return travel->moved && !travel->screen->paused;
}

int travel_timeout(const struct travel *travel)
{
	const uint64_t now = clock_now();
	uint64_t next = is_playing(travel) ? travel->play_at : NO_DEADLINE;

	if (travel->screen->timebar.of_history || is_indexing(travel))
		next = MIN(next, travel->look_at);
	return next == NO_DEADLINE ? -1 : (int)howmany(MAX(next, now) - now, NS_PER_MS);
}

/* Returns whether the index has just been finished. */
static bool take_details(struct travel *travel)
{
	const bool was_indexing = is_indexing(travel);
	struct snapshot *details;

	if (seeker_take(travel->seeker, &details, &travel->refusal)) {
		travel->screen->timebar.message = travel->refusal;
		/* The index's writer has warned on stderr. */
		terminal_resize();
	}
	if (details) {
		/* An index that has outgrown its size has longer intervals. */
		travel->screen->timebar.at = period_of(travel, details);
		browser_refine(&travel->screen->browser, details);
		travel->news = true;
	}
	snapshot_release(details);
	return was_indexing && !is_indexing(travel);
}

/* A sum gives way to its last interval once nothing accumulates any more. */
static void play(struct travel *travel, uint64_t now)
{
	struct timebar *bar = &travel->screen->timebar;
	struct error error;

	if (bar->sums_steps && !travel->screen->accumulating) {
		bar->sums_steps = false;
		bar->clicked_ns = travel->cursor_ns;
		go(travel, MOVE_TO_CLICKED, &bar->message);
	}
	if (is_playing(travel) && now >= travel->play_at) {
		const int status = go(travel, MOVE_ON, &error);

		if (status)
			travel->play_at = now + HISTORY_BEAT_NS;
		if (status && status != -ENOENT)
			bar->message = error;
	}
}

bool travel_update(struct travel *travel)
{
	struct timebar *bar = &travel->screen->timebar;
	const bool at_end = bar->of_history && bar->at.until_ns >= bar->whole.until_ns;
	const uint64_t now = clock_now();
	bool news;

	if (!bar->seeks)
		return false;
	if ((travel->seeker && take_details(travel)) || now >= travel->look_at ||
	    bar->points.count != timebar_width()) {
		travel->look_at = now + (travel->seeker ? INDEX_BEAT_NS : HISTORY_BEAT_NS);
		survey(travel, &bar->message);
		if (travel->pending)
			travel_move(travel, travel->pending);
		/* The end of a history is followed however fast it grows. */
		else if (at_end && is_playing(travel) && !travel->screen->accumulating &&
			 bar->at.until_ns < bar->whole.until_ns)
			go(travel, MOVE_LAST, &bar->message);
	}
	play(travel, now);
	if (travel->seeker && seeker_is_replaying(travel->seeker))
		bar->activity = "Reading the details...";
	else if (*travel->refusal.text)
		bar->activity = "Not all was read.";
	else
		bar->activity = is_indexing(travel) ? "Indexing..." : NULL;
	news = travel->news;
	travel->news = false;
	return news;
}
