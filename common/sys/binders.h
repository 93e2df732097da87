/* Traces a process's affinity and memory policy to what has set them. */
#pragma once

#include "common/model/constraints.h"

/* Fills in those binders, from the proc/, etc/ and so on under `root`. The rest has been read. */
void binders_trace(struct constraints *constraints, const char *root);
