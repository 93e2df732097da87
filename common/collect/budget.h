/* The one budget of interrupts that all events share, and the periods that keep to it. */
#pragma once

#include "common/platform.h"

struct budget {
	double scale; /* 1 by default; -s changes it. */
	bool narrow;  /* Only some processes are in scope. */
	int cpus;
	size_t stack_bytes; /* That each sample carries. */
};

/* Interrupts a second for one event on a CPU at work for the scope, when `active` CPUs are. */
double budget_rate(const struct budget *budget, const struct plan *plan, enum measure measure,
		   int active);
/* The same on any other CPU: just enough to notice that work has come. */
double budget_idle_rate(const struct budget *budget, const struct plan *plan, enum measure measure);
/* Of the machine's budget, what the CPUs' own do not add up to. */
double budget_unspent(const struct budget *budget, int active);
/* The most that one CPU may take of that. */
double budget_most_burst(const struct budget *budget);
size_t budget_ring_bytes(const struct budget *budget);

/* Follows how often one event occurs on one CPU, which differs a hundredfold between programs. */
struct pace {
	uint64_t period;
	double occurrences;  /* In a busy second. */
	double horizon_s;    /* How long to watch before believing a lower figure. */
	double busy_s, seen; /* Since the last estimate. */
};

/* What happened since the last step. */
struct pace_step {
	double wall_s, busy_s;
	uint64_t samples;
	bool throttled, lost;
};

struct pace pace_start(const struct event_plan *event, double rate);
/* Sets pace->period for at most `rate` interrupts in a busy second. Returns whether it changed. */
bool pace_update(struct pace *pace, const struct event_plan *event, double rate,
		 const struct pace_step *step);
