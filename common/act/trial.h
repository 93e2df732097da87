/* Judges a step by the windows before and after it. Only a gain that is proven keeps a step. */
#pragma once

#include "common/act/reading.h"

enum ruling {
	RULING_PENDING,
	RULING_HELPED,
	RULING_HARMED,
	RULING_USELESS,
	RULING_UNPROVEN,
	RULING_LAPSED, /* It did help, until the load changed. */
};

/* With the figure that it rests on, which for harm may be a neighbour's. */
struct judgement {
	enum ruling ruling;
	struct party party;
	enum gauge gauge;
	struct estimate before, after;
};

/* No window is shorter, since the kernel adds up its counts once a second; and none is longer. */
#define SHORTEST_WINDOW_S 1.9
#define LONGEST_WINDOW_S 30

/* Whether the window is exact enough that the step's gain could be proven against it. */
bool trial_can_tell(const struct reading *before, const struct proposal *step);
struct judgement trial_judge(const struct reading *before, const struct reading *after,
			     const struct proposal *step);
/* Whether the gauge has surely risen by so much as to count as harm. */
bool trial_is_worse(enum gauge gauge, struct estimate before, struct estimate after);
