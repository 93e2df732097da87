/* The lines of --apply and --auto, as text or JSON, and the exit status that they add up to. */
#pragma once

#include "common/act/actor.h"
#include "common/act/candidates.h"
#include "common/app/run.h"

/* What is kept of a service that has had a step, for the closing lines. */
struct logbook_entry {
	struct judgement change; /* From before its first step, to the latest figure. */
	char *lasting;
	bool kept, failed; /* One of its steps was kept; its last could not be made. */
};

/* It starts zeroed, but for the run. */
struct logbook {
	struct run *run;
	int status; /* Of the first write that failed. */
	struct error error;

	/* The latest step. */
	struct party party;
	char *reason, *actions, *lasting;
	uint64_t moved_bytes;

	VEC(struct logbook_entry) entries;
	struct intmap told; /* The lines about findings that were left, so that each comes once. */
	bool any_taken_back, any_line;
	bool unmended; /* A service has a finding and no step, or could not be judged. */
};

/* The course of one step. The third says so if it has come to nothing. */
void logbook_plan(struct logbook *logbook, const struct candidate *candidate,
		  const struct reading *reading);
void logbook_progress(struct logbook *logbook, const struct step_progress *progress);
void logbook_acted(struct logbook *logbook, const struct step_progress *progress);
void logbook_kept(struct logbook *logbook, const struct judgement *judgement);
/* In place of those, for a step that was kept earlier. */
void logbook_release(struct logbook *logbook, const struct party *party);
/* `progress` is NULL if the run ends while that is under way. */
void logbook_taken_back(struct logbook *logbook, const struct judgement *judgement,
			const struct step_progress *progress);

/* At the end of a window in which no step was taken. */
void logbook_left(struct logbook *logbook, const struct candidates *candidates,
		  const struct reading *reading);
/* At the end of the last one: the services that have no finding, and everyone's latest figures. */
void logbook_conclude(struct logbook *logbook, const struct advice *advice,
		      const struct reading *reading);

/* Writes before and after, and the KEEP steps. Frees it, and returns the exit status. */
int logbook_close(struct logbook *logbook, bool finished);
