/* Actions as text for a shell. Nothing reads that text back. */
#pragma once

#include "common/advice/action.h"

/* One line for a whole list of actions, or NULL for an empty one. The caller frees it. */
char *shell_command(const struct action *actions);
