/* Looks up what a replay will ask about a run's samples, and puts the answers in its recording. */
#pragma once

#include "common/model/constraints.h"
#include "common/perfdata/recorder.h"

struct annotator;
struct step_reader;

/* Only if it is `thorough` does it read the policies of large processes, which holds them up. */
struct annotator *annotator_new(struct recorder *recorder, const struct step_reader *steps,
				bool thorough);
/* For each snapshot, on the thread that made it. The looking up is done on another. */
void annotator_review(void *context, const struct snapshot *snapshot);
/*
 * From any thread: the policies that advice has used for the interval that ended at `until_ns`.
 * They take the place of its own readings for a while.
 */
void annotator_record_policies(void *context, const struct policy_inventory *policies,
			       uint64_t until_ns);
/* Waits for the last answers, and less long once `quit_fd` is readable. Returns false if it gave
 * up, and its thread still runs. Accepts NULL.
 */
bool annotator_free(struct annotator *annotator, int quit_fd);
