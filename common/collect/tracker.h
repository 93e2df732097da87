/*
 * Follows the machine's processes: passes on the events of those in scope, and adds their names
 * and run times. After its first look at /proc it learns of changes from the events themselves.
 */
#pragma once

#include "common/collect/scope.h"
#include "common/collect/target.h"
#include "common/util/idset.h"

struct tracker {
	const struct scope *scope;
	struct sink sink;
	bool own_only;	     /* Without privilege. */
	bool no_events;	     /* There is no source, so only /proc tells of changes. */
	bool all_threads;    /* With no source: report every thread of the processes that ran. */
	bool scans_names;    /* With no source: an inventory gives the cgroups of idle processes. */
	bool trusts_samples; /* The clock of a sleeper that has no sample is read only in turns. */
	bool lists_changes;  /* For tracker_take_changes(). */
	struct numbers ran, gone; /* Pids, since that was called. */
	unsigned int intervals;
	unsigned int exits; /* Of processes, since those that had gone were last closed. */
	struct intmap targets;
	struct numbers members; /* Of the scope's cgroup, at the last look. */
	int focus; /* A process to report in full, as those in a narrow scope are; or 0. */
	uint64_t interval_start;
	bool changed; /* The scope has gained a task or run a new program. Its reader resets it. */
	bool missed;  /* Records were lost, so /proc has to be read again. */
};

/* Reads /proc. Fails if the scope names a process that does not exist or cannot be watched. */
int tracker_start(struct tracker *tracker, struct error *error);
void tracker_free(struct tracker *tracker);

/* Takes events in order of time. Returns whether the event was passed on. */
bool tracker_take(struct tracker *tracker, const struct event *event);
/* Looks for new processes. */
void tracker_rescan(struct tracker *tracker);
/* Looks at who is in the scope's cgroup, since no event tells of a move. */
void tracker_follow_cgroup(struct tracker *tracker);
/* Reads a process's names again, after a time in which its events went unseen. */
void tracker_refresh(struct tracker *tracker, struct target *target);

/* Run times count from now. */
void tracker_begin(struct tracker *tracker);
/*
 * Before the rings are drained: if many processes have exited, notes which of them are gone, and
 * so can give no later event. Returns whether it did.
 */
bool tracker_find_gone(struct tracker *tracker);
/* Once their events have been taken: reports their exits, ahead of the interval's end. */
void tracker_close_gone(struct tracker *tracker);
/* Reports run times and exits, and counts the tasks in scope. */
struct census tracker_end_interval(struct tracker *tracker);

/* Of a whole machine's processes: all, those that have run at all, or in the last interval. */
enum listed { LISTED_ALL, LISTED_EVER_ACTIVE, LISTED_ACTIVE };

/* Adds the pids in scope, ascending. A narrow scope is always listed whole. */
void tracker_list(const struct tracker *tracker, struct numbers *pids, enum listed listed);
/* Hands over `ran` and `gone`, ascending and without repeats. */
void tracker_take_changes(struct tracker *tracker, struct numbers *ran, struct numbers *gone);
/* Adds the CPUs on which the scope's threads may run, and stops once it has `enough`. */
void tracker_scope_cpus(const struct tracker *tracker, struct idset *cpus, int enough);
