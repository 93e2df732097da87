/*
 * A live run's chain of stages, from the rings to the model:
 * streams (samplers) -> pacer -> tracker -> resolver -> model. One thread at a time drives it.
 */
#pragma once

#include "common/collect/journal.h"
#include "common/collect/observer.h"
#include "common/collect/scope.h"
#include "common/inventory/scanner.h"
#include "common/util/log.h"

/* What is to be read of the machine, beside the samples. */
struct machine_request {
	struct inventory_request inventory;
	bool node_states;
	bool first_touches; /* Once they are sampled, they are for the rest of the run. */
};

struct collector_config {
	const struct platform *platform;
	const char *source; /* With "none" the snapshots have no cells. */
	struct event_settings settings;
	const struct scope *scope;
	double budget_scale;
	bool all_cpus; /* The nohz_full ones too. */
	const struct log *log;
	struct observer observer;	/* Zeroed if there is none. */
	double interval_s;		/* The usual length of an interval. */
	bool source_optional;		/* Where "auto" finds no source, carry on with none. */
	struct machine_request machine; /* To begin with. */
	struct journal_reader *journal; /* Of the command's allocations, or NULL. */
	bool stays_on; /* It is after a verdict, and no more samples are taken than that needs. */
};

struct collector;

/* Opens everything that can fail, and samples nothing yet. -ENO_SOURCE if no source works. */
int collector_open(struct collector **result, const struct collector_config *config,
		   struct error *error);
void collector_free(struct collector *collector);
const struct origin *collector_origin(const struct collector *collector);

void collector_begin(struct collector *collector);
/*
 * Moves all that has been sampled into the model. Returns false if a ring had overflowed: the
 * kernel's count of the loss comes with the next round, so the interval should wait for it.
 */
bool collector_round(struct collector *collector);
/* How long to wait before the next round. */
uint64_t collector_rest_ns(const struct collector *collector);
/* Ends the interval, just after a round. It is marked as the last if the recording has failed. */
struct snapshot *collector_snapshot(struct collector *collector, bool accumulate);
/* For a run that stops in the middle of an interval: gives the recording that interval's end. */
void collector_conclude(struct collector *collector);

/* Lists every thread of this process, sampled or not; 0 for none. The depth is never less than
 * usual. */
void collector_focus(struct collector *collector, int pid, enum depth depth);
/* Changes what is read of the machine. For a recording, all of it is read now and then. */
void collector_request(struct collector *collector, const struct machine_request *request);
/* Whether something is ready that was asked for, and that the last snapshot lacked. */
bool collector_has_news(const struct collector *collector);
/* Would this change the events? */
bool collector_would_retune(const struct collector *collector, struct extra_events extras);
/* Changes them, just after a snapshot that does not accumulate. */
void collector_retune(struct collector *collector, struct extra_events extras);
