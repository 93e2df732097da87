/* --apply and --auto: the loop that measures, takes a step, and measures again. */
#pragma once

#include "common/app/run.h"

/* Refuses what makes no sense with them, and sets the view and the interval. */
int apply_settle(struct options *options, struct error *error);
/* The run has to watch the whole machine, so as to see what a step does to the neighbours. */
int apply_run(struct run *run, struct error *error);
