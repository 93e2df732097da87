/* What migration did for one service, in a sentence. */
#pragma once

#include "common/migrate/mover.h"

struct report {
	int pid;
	char name[64];
	struct moves moves; /* Moves and failures add up. What was left is as of the latest try. */
	double before_pct, after_pct; /* NAN until they are measured. */
	unsigned int processes;	      /* That have had pages to move. */
	bool tried;
};

/* Returns whether there is anything new to tell. */
bool report_add(struct report *report, const struct moves *moves);
/* An inert line, without its end. The caller frees it. */
char *report_format(const struct report *report, bool dry_run);
/* The same for pages that were taken back. */
char *report_format_return(const struct report *report, bool dry_run);
