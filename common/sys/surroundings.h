/* What lies between numatop and the machine: a hypervisor, or a container's namespaces. */
#pragma once

#include "common/model/origin.h"

/* Sets `surroundings_known`, `in_guest` and `contained`, from the sys/ and proc/ under `root`. */
void surroundings_read(struct origin *origin, const char *root);
