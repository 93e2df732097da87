/* --check: watches until the verdict of the advice is sure, and makes an exit status of it. */
#pragma once

#include "common/app/options.h"

/* It starts zeroed. */
struct check {
	const char *doubt; /* Why the run so far cannot be called healthy, or NULL. */
	double found_at_s; /* How long the run had lasted at its first finding, or 0. */
	enum verdict verdict;
};

/* Refuses the flags that ask for something else, and sets the view, the interval and the limit. */
int check_settle(struct options *options, struct error *error);
/* For a snapshot of the whole run so far. Call it before that snapshot is advised on. */
void check_note_run(struct check *check, const struct snapshot *snapshot);
/* Takes its verdict, and returns whether to stop: it is sure, or to wait would not help. */
bool check_is_over(struct check *check, const struct advice *advice, bool has_command);
int check_exit_status(const struct check *check);
