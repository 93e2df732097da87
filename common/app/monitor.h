/* Sets a run up in an order that touches no file unless it starts, and sees it through. */
#pragma once

#include "common/app/options.h"

enum { EXIT_ERROR = 1, EXIT_NO_SOURCE = 2 };

/* Reports its own errors, and returns what the program is to exit with. */
int monitor_run(struct options *options, const struct platform *platform);
/* Flushes stdout, reports an error, and returns what the program is to exit with. */
int monitor_conclude(int status, int exit_status, struct error *error);
