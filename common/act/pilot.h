/*
 * Decides which step to take and when, and whether it stays. It is pure: readings go in, with their
 * time, and decisions come out. docs/acting.md has the reasoning.
 */
#pragma once

#include "common/act/trial.h"
#include "common/util/intmap.h"

enum decision {
	DECIDE_WAIT,	   /* The window goes on. */
	DECIDE_NEW_WINDOW, /* Nothing is to be done about this one. */
	DECIDE_BEGIN,	   /* Take `step`, and then call pilot_acted(). */
	DECIDE_KEEP,	   /* By `judgement`. The window goes on. */
	DECIDE_TAKE_BACK,  /* By `judgement`; and then call pilot_restored(). */
	DECIDE_RELEASE,	   /* The same, for all the steps of `step.party` that were kept. */
	DECIDE_FINISH,	   /* Nothing more is due. Only without `stays_on`. */
};

/* It starts zeroed, but for the first two. */
struct pilot {
	bool stays_on;
	double bytes_per_s;

	struct proposal step; /* The latest. */
	struct judgement judgement;

	bool on_trial, found_stuck, releasing; /* Of that step. */
	struct reading before;
	double began_s,
		free_at_s;     /* When it last began to move, and when the budget allows another. */
	double counted_s;      /* Up to here, the time has been added to the records. */
	struct intmap records; /* By the key of the service. */
};

/* For each snapshot of a window, while no step is being made or taken back. */
enum decision pilot_decide(struct pilot *pilot, const struct reading *reading);
/*
 * The step is over, and a new window begins. One that `changed` nothing is not judged. If `stuck`,
 * pages would not move, and the service may have another step at once, which moves its threads.
 */
void pilot_acted(struct pilot *pilot, double bytes, bool changed, bool stuck);
/* The step has been taken back, and a new window begins. */
void pilot_restored(struct pilot *pilot, double bytes);

/* Whether our own attempt has failed to move its pages; and whether its threads' masks are ours. */
bool pilot_found_stuck(const struct pilot *pilot, uint64_t key);
bool pilot_has_pinned(const struct pilot *pilot, uint64_t key);
/* Whether the service has had a step. */
bool pilot_has_tried(const struct pilot *pilot, uint64_t key);
void pilot_free(struct pilot *pilot);
