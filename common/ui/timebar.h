/* For a recording or a history: the clock, and a chart of the remote share with the cursor. */
#pragma once

#include "common/history/history.h"
#include "common/ui/terminal.h"

/* Times are by the calendar. A recording that has no date is taken to begin at this one. */
#define UNDATED_NS (1000 * NS_PER_S)

enum time_move {
	MOVE_NONE,
	MOVE_BACK,
	MOVE_ON,
	MOVE_FAR_BACK,
	MOVE_FAR_ON,
	MOVE_FIRST,
	MOVE_LAST,
	MOVE_EARLIER_FINDING,
	MOVE_LATER_FINDING,
	MOVE_WORST,
	MOVE_TO_TYPED,
	MOVE_TO_CLICKED,
};

/* A zeroed one is not shown. */
struct timebar {
	bool shown, of_history;
	bool seeks;			  /* It has a chart, and its keys work. */
	bool undated;			  /* Times are shown as seconds since `start_ns`. */
	uint64_t start_ns;		  /* What such seconds count from. */
	struct period whole;		  /* What can be reached so far. */
	struct period at;		  /* What the windows show. */
	bool sums_all;			  /* That is all of a recording, so there is no cursor. */
	bool cut;			  /* By --from or --to. */
	bool sums_steps;		  /* `at` has accumulated. */
	VEC(struct history_point) points; /* Of `whole`. */
	const char *activity;		  /* What other threads are still doing, or NULL. */
	struct error message;		  /* It replaces the key bar until the next key. */

	/* What the user has asked for. */
	enum time_move move;
	char typed[32];
	uint64_t clicked_ns;
};

struct time_text {
	char text[40];
};

struct time_text timebar_format(const struct timebar *bar, uint64_t time_ns);
/* How many points the chart has room for. */
size_t timebar_width(void);
/* Below the title. Returns the lines used. */
int timebar_draw(const struct timebar *bar, const struct terminal *terminal,
		 const struct snapshot *snapshot);
/* Whether that place is on the chart. It then sets `clicked_ns`. */
bool timebar_click(struct timebar *bar, int x, int y);
