/* What --apply and --auto say. The caller frees each text, and none is escaped. */
#pragma once

#include "common/act/candidates.h"
#include "common/migrate/mover.h"

/* The cause, and the figure that shows it: "misplaced, 98% remote by samples, floor 0%". */
char *account_of_reason(const struct candidate *candidate, const struct reading *reading);
/* "pin its threads to CPUs 0-3, then move its pages from node 1 to node 0" */
char *account_of_actions(const struct action *actions);
/* "98% remote by samples before, and 1% after" */
char *account_of_change(const struct judgement *judgement);
/* Why a step about `party` was kept or taken back. */
char *account_of_judgement(const struct judgement *judgement, const struct party *party);

/* For programs: the gauge's name, and a figure in the unit that the name gives. */
const char *gauge_name(enum gauge gauge);
double gauge_in_units(enum gauge gauge, double value);
