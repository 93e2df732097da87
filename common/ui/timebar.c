#include "common/ui/timebar.h"

#include "common/table/past.h"
#include "common/util/text.h"

#include <math.h>

enum { CLOCK_LINE = 1, CHART_LINE, MARKS_LINE };

#define LABEL_WIDTH 14
/* The top of the chart is a multiple of this share. */
#define SCALE_STEP 0.1

struct time_text timebar_format(const struct timebar *bar, uint64_t time_ns)
{
	AUTO(arena_free) struct arena arena = { 0 };
	struct time_text time;

	if (bar->undated)
		snprintf(time.text, sizeof(time.text), "%.1f s",
			 (double)(MAX(time_ns, bar->start_ns) - bar->start_ns) / NS_PER_S);
	else
		snprintf(time.text, sizeof(time.text), "%s", past_time(&arena, time_ns));
	return time;
}

static void put_length(struct pen *pen, struct period period)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = { { "days", 86400 }, { "h", 3600 }, { "min", 60 }, { "s", 1 } };
	const double seconds = (double)period_length(period) / NS_PER_S;
	size_t i = 0;

	while (i + 1 < ARRAY_SIZE(units) && seconds < 2 * units[i].seconds)
		i++;
	pen_printf(pen, INK_PLAIN, "%.1f %s", seconds / units[i].seconds, units[i].name);
}

/* From 0 to 1. */
static double place_of(const struct timebar *bar, uint64_t time_ns)
{
	const struct period whole = bar->whole;

	return (double)(CLAMP(time_ns, whole.from_ns, whole.until_ns) - whole.from_ns) /
	       (double)MAX(period_length(whole), 1);
}

static void draw_clock(const struct timebar *bar, struct pen pen)
{
	pen_put(&pen, INK_STRONG, timebar_format(bar, bar->at.from_ns).text);
	pen_put(&pen, INK_PLAIN, " for ");
	put_length(&pen, bar->at);
	if (bar->sums_all) {
		pen_put(&pen, INK_PLAIN,
			bar->cut ? ", a part of the recording" : ", the whole recording");
	} else if (bar->points.count) {
		pen_printf(&pen, INK_PLAIN, ", at %.0f%% of ",
			   100 * place_of(bar, bar->at.until_ns));
		put_length(&pen, bar->whole);
	}
	if (bar->activity)
		pen_put_right(&pen, INK_RAISED, bar->activity);
}

/* On one node nothing is remote, so the chart is of the time that was spent waiting for memory. */
static void draw_shares(const struct timebar *bar, struct pen pen, bool one_node)
{
	const char *name = one_node ? "stall" : "remote";
	const size_t count = bar->points.count;
	AUTO_FREE double *levels = xcalloc(count, sizeof(double));
	AUTO_FREE char *bars = NULL;
	double top = NAN;

	for (size_t i = 0; i < count; i++) {
		levels[i] = one_node ? bar->points.items[i].stall_share
				     : bar->points.items[i].remote_share;
		top = fmax(top, levels[i]);
	}
	if (isnan(top)) {
		pen_put(&pen, INK_LABEL, "remote");
		pen_fill(&pen, INK_PLAIN, LABEL_WIDTH);
		pen_put(&pen, INK_FAINT,
			one_node ? "There is one node, so no memory is remote."
				 : "No remote share was measured.");
		return;
	}
	top = SCALE_STEP * fmax(ceil(top / SCALE_STEP), 1);
	for (size_t i = 0; i < count; i++)
		levels[i] *= 100 / top;
	bars = value_format((struct value){ true, .series = levels, .count = count }, UNIT_TREND,
			    0);
	pen_printf(&pen, INK_LABEL, "%s 0-%.0f%%", name, 100 * top);
	pen_fill(&pen, INK_PLAIN, LABEL_WIDTH);
	pen_put(&pen, INK_GOOD, bars);
}

static void draw_marks(const struct timebar *bar, struct pen pen)
{
	const size_t count = bar->points.count;
	const double middle = place_of(bar, period_middle(bar->at));
	const size_t cursor =
		bar->sums_all ? SIZE_MAX : MIN((size_t)(middle * (double)count), count - 1);

	pen_put(&pen, INK_LABEL, "findings (!)");
	pen_fill(&pen, INK_PLAIN, LABEL_WIDTH);
	for (size_t i = 0; i < count; i++) {
		const struct history_point *point = &bar->points.items[i];

		if (i == cursor)
			pen_put(&pen, INK_SELECTED, "^");
		else if (point->finding)
			pen_put(&pen, INK_HIGH, "!");
		else
			pen_put(&pen, INK_FAINT, point->covered ? "-" : " ");
	}
}

size_t timebar_width(void)
{
	return (size_t)MAX(COLS, LEAST_COLUMNS) - LABEL_WIDTH;
}

int timebar_draw(const struct timebar *bar, const struct terminal *terminal,
		 const struct snapshot *snapshot)
{
	if (!bar->shown)
		return 0;
	draw_clock(bar, pen_at(terminal, CLOCK_LINE));
	if (bar->points.count) {
		draw_shares(bar, pen_at(terminal, CHART_LINE), snapshot->topology.nodes.count == 1);
		draw_marks(bar, pen_at(terminal, MARKS_LINE));
	}
	return bar->seeks ? MARKS_LINE : CLOCK_LINE;
}

bool timebar_click(struct timebar *bar, int x, int y)
{
	const size_t point = (size_t)(x - LABEL_WIDTH);

	if (y < CHART_LINE || y > MARKS_LINE || point >= bar->points.count)
		return false;
	bar->clicked_ns = bar->whole.from_ns +
			  period_length(bar->whole) / (2 * bar->points.count) * (2 * point + 1);
	return true;
}
