/* Findings as text for a shell. Nothing reads that text back. The caller frees each line. */
#pragma once

#include "common/advice/workload.h"

/* A whole list of actions, or NULL for an empty one. `program` is our path; NULL if PATH has it. */
char *shell_command(const struct action *actions, const char *program);
/* The settings in the form that fits the service; or NULL if they change nothing. */
char *shell_lasting(const struct workload *workload, const struct start_settings *settings);
