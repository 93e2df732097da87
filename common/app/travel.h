/*
 * Moves the screen through the time of a history or a recording. Until the first move the feed
 * plays; from then on the snapshots come from here. What goes wrong is a line on the screen.
 */
#pragma once

#include "common/app/seeker.h"
#include "common/ui/screen.h"

struct travel {
	struct run *run;
	struct screen *screen;
	struct seeker *seeker;	   /* For a recording. */
	struct history *history;   /* Or the recording's index, once it has one. */
	struct error refusal;	   /* Why no move, or not every one, can be made. */
	uint64_t step_ns;	   /* In a recording. */
	bool moved;		   /* The feed has no more say. */
	uint64_t cursor_ns;	   /* In the interval that is shown, or the last of those summed. */
	enum time_move pending;	   /* It waits for the index. */
	uint64_t look_at, play_at; /* By clock_now(). */
	bool news;		   /* The windows have changed since the last update. */
};

/* A live run and a comparison stay where they are, and the other calls then do nothing. */
void travel_open(struct travel *travel, struct run *run, struct screen *screen);
void travel_close(struct travel *travel);

/* The screen shows this one of the feed's. */
void travel_follow(struct travel *travel, const struct snapshot *snapshot);
/* As the user has asked. It pauses the screen, but for the end of a history. */
void travel_move(struct travel *travel, enum time_move move);

/* What to wait for before travel_update(): a descriptor or -1, and milliseconds or -1. */
int travel_fd(const struct travel *travel);
int travel_timeout(const struct travel *travel);
/*
 * Before each redraw: takes in what has been written or replayed, and plays on unless paused.
 * Returns whether the windows have changed since the last call.
 */
bool travel_update(struct travel *travel);
