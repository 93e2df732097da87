/*
 * Nothing tells beforehand that a driver holds on to a process's pages. So each look at a service
 * leaves a note, and a later one sees from it that the kernel has since failed to move them.
 */
#pragma once

#include "common/util/node_bytes.h"

#include <stdbool.h>

#define FAILED_MOVES_FOLDER "/run/numatop"

/*
 * Whether, since a note of the last hour, the machine has failed to move about as many pages as the
 * service has on its fullest node, and those are still there. It stays true while they are.
 */
bool failed_moves_check(const char *root, int pid, const struct node_bytes *resident);
