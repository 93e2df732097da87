/* The source that needs no PMU: clock ticks with the user registers. */
#pragma once

#include "common/platform.h"

struct event_plan timer_event(const char *name);
void timer_plan(struct plan *plan);
struct recipe timer_decode(const struct code *code, struct core_speeds *speeds,
			   struct arena *memory);
