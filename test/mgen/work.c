#include "work.h"

#include "clock.h"
#include "frame.h"
#include "lab.h"
#include "pattern.h"
#include "random.h"
#include "stop.h"

/* Slices last from 0.5 to 2.6 ms, at random, so that they cannot beat against a sampling timer. */
enum { SLICE_MIN_NS = 500000, SLICE_SPREAD_NS = 1 << 21 };

/* A thread that was kept off its CPU makes up for this much, and no more, of its duty cycle. */
#define MAX_CATCH_UP_NS (50 * NS_PER_MS)

struct work {
	const struct mgen_options *options;
	struct pattern_cursor cursors[SIDES];
	struct load_counts tally;
	uint64_t rounds_left;
	uint64_t random;
	int64_t deadline;
	int64_t next_slice; /* when the duty cycle allows more work */
};

/* The buffer that is behind its share of the time, so that errors cancel and never add up. */
static enum side side_behind(const struct work *work)
{
	const int64_t *spent = work->tally.cpu_ns;
	const int share = work->options->remote_pct;

	if (share == 100 || spent[REMOTE] * 100 < (spent[LOCAL] + spent[REMOTE]) * share)
		return REMOTE;
	return LOCAL;
}

static void run_slice(struct work *work, enum side side)
{
	const struct pattern *pattern = work->options->pattern;
	int64_t end = clock_ns(CLOCK_MONOTONIC) + SLICE_MIN_NS;

	work->random = random_next(work->random);
	end += (int64_t)random_below(work->random, SLICE_SPREAD_NS);
	do {
		if (pattern->kind == PATTERN_LAB)
			lab_round(work->cursors, work->options, work->tally.loads);
		else
			pattern->round(&work->cursors[side]);
	} while (--work->rounds_left && clock_ns(CLOCK_MONOTONIC) < end);
}

/* Sleeps for as long as makes @cpu_ns of work the requested share of the time. */
static void rest(struct work *work, int64_t cpu_ns)
{
	const int64_t earliest = clock_ns(CLOCK_MONOTONIC) - MAX_CATCH_UP_NS;

	work->next_slice += cpu_ns * 100 / work->options->duty_pct;
	if (work->next_slice < earliest)
		work->next_slice = earliest;
	stop_sleep_until(work->next_slice < work->deadline ? work->next_slice : work->deadline);
}

static PROFILED void run_slices(struct work *work)
{
	int64_t cpu_before = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	while (work->rounds_left && !stop_requested() &&
	       clock_ns(CLOCK_MONOTONIC) < work->deadline) {
		const enum side side = side_behind(work);

		run_slice(work, side);

		const int64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before;

		cpu_before += cpu_ns;
		work->tally.cpu_ns[side] += cpu_ns;
		if (work->options->duty_pct < 100)
			rest(work, cpu_ns);
	}
}

/* Adds @depth frames, at least one, to the stack. NOLINTNEXTLINE(misc-no-recursion) */
static PROFILED void descend(struct work *work, int depth)
{
	if (depth > 1)
		descend(work, depth - 1);
	else
		run_slices(work);
	KEEP_FRAME();
}

struct load_counts work_run(const struct mgen_options *options, const struct buffer buffers[SIDES],
			    int index)
{
	const int64_t start = clock_ns(CLOCK_MONOTONIC);
	const int64_t duration = (int64_t)(options->seconds * NS_PER_S);
	struct work work = {
		.options = options,
		.rounds_left = options->rounds ? options->rounds : UINT64_MAX,
		.random = index,
		.deadline = options->rounds ? INT64_MAX : start + duration,
		.next_slice = start,
	};

	for (int side = 0; side < SIDES; side++)
		work.cursors[side] = pattern_cursor(&buffers[side], index);
	if (options->pattern->kind == PATTERN_SLEEP)
		stop_sleep_until(work.deadline);
	else if (options->depth)
		descend(&work, options->depth);
	else
		run_slices(&work);
	return work.tally;
}
