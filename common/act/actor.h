/*
 * Carries out one step of advice at a time, through system calls and systemd's own interface, and
 * takes it back on request. Each change is in the journal before it is made. One thread makes all
 * of these calls, and none of them waits for a watched process.
 */
#pragma once

#include "common/advice/workload.h"
#include "common/migrate/mover.h"

struct actor;

enum step_phase { STEP_WORKING, STEP_DONE, STEP_TAKING_BACK, STEP_TAKEN_BACK };

/* Of the latest step. It is the actor's, and holds until the next call. */
struct step_progress {
	enum step_phase phase;
	bool changed;	    /* It has changed something: a page, a mask or a setting. */
	bool target_gone;   /* No process is left of those that were judged. */
	struct moves moves; /* So far; without those that take it back. */
	uint64_t returned_bytes;
	/* An inert sentence, or "": why it could not be done whole, or not be taken back whole. */
	const char *trouble;
};

/* Refuses without the privilege, and while another actor holds the journal. */
int actor_open(struct actor **result, const struct migration_settings *settings,
	       struct error *error);
/*
 * A step that is under way stops, and stays in the journal; one that is being taken back is
 * finished first. Returns false as migrator_free() does. Accepts NULL.
 */
bool actor_close(struct actor *actor);

/*
 * Copies what it needs, and touches only the processes that the snapshot knew. `service` is NULL
 * for a step that changes only the machine's settings. The step before stays in the journal, for
 * --undo. Returns the step's number.
 */
uint64_t actor_begin(struct actor *actor, const struct snapshot *snapshot,
		     const struct workload *service, const struct action *actions);
/*
 * Stops a step that is under way, and restores all that the step with this number changed. That is
 * the latest one from then on. It keeps to the rate, until actor_close().
 */
void actor_take_back(struct actor *actor, uint64_t step);
/* For each snapshot after actor_begin(), accumulated or not. ACTION_MIGRATE goes by its samples. */
const struct step_progress *actor_follow(struct actor *actor, const struct snapshot *snapshot);
