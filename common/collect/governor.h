/*
 * Spends samples where they tell something, within the budget. It asks for more on a CPU whose work
 * looks remote and gets too few samples from memory, and for fewer where the margins allow.
 */
#pragma once

#include "common/collect/budget.h"
#include "common/model/snapshot.h"

/* The recent fills of a CPU or a process; without counters, its ticks. */
struct remoteness {
	double weight[2]; /* By enum locality. */
	double remote_samples;
};

/* What has lately been seen on one CPU. Older samples fade. */
struct cpu_activity {
	double samples, accesses; /* Of the source; and of those, the loads from memory. */
	/* Samples since the last review, and the sum of the rates that their processes need. */
	double judged, wanted;
	/* Samples since the last step, and how many of them were in processes that look remote. */
	double latest, of_nominees;
	struct remoteness remoteness;
};

struct governed_cpu {
	struct cpu_activity activity;
	double scale; /* Of every event's usual rate; at most 1. */
	double burst; /* Interrupts a second for the source, beyond that. */
	bool ticks;   /* MEASURE_TICKS is to run. */
};

/* It starts zeroed, but for the first four members. */
struct governor {
	const struct plan *plan;
	const struct budget *budget;
	const struct topology *topology;
	double interval_s;

	bool thrifty; /* Nothing but sums are being shown, so the rate may fall. */
	struct intmap needs, remoteness; /* By pid. */
	VEC(struct governed_cpu) cpus;
	int active;
};

void governor_free(struct governor *governor);

/* Each event in scope, once it has been resolved. */
void governor_take(struct governor *governor, const struct event *event);
/* Twice a second, with the number of CPUs that are at work: decides for each CPU. */
void governor_step(struct governor *governor, int active);
/* Works out what rate each process needs. */
void governor_review(struct governor *governor, const struct snapshot *snapshot);

/* Interrupts a second for an event on a CPU at work. */
double governor_rate(const struct governor *governor, int cpu, enum measure measure, int active);
bool governor_wants_ticks(const struct governor *governor, int cpu);
