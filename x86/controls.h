/* The user's controls of a hardware source, checked against what the source has. */
#pragma once

#include "common/platform.h"

enum control {
	CONTROL_L3MISSONLY = 1 << 0,
	CONTROL_CNT_CTL = 1 << 1,
	CONTROL_LDLAT = 1 << 2,
	CONTROL_SWFILT = 1 << 3,
	CONTROL_PERIOD = 1 << 4,
};

/* Fails with -ENOTSUP if a control is asked for that this kind of source never has. */
int controls_check(const struct event_settings *settings, unsigned int offered,
		   struct error *error);
/* Fixes the period if that is asked for. It has to be one that every kernel accepts. */
int controls_set_period(const struct event_settings *settings, struct event_plan *event,
			uint64_t least, struct error *error);
/* Samples only the mode that is asked for, if any. */
void controls_set_modes(const struct event_settings *settings, struct plan *plan);
