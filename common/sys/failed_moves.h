/*
 * Nothing tells beforehand that a driver holds on to a process's pages. So each look at a service
 * is remembered, and a later one sees from it that the kernel has since failed to move them.
 */
#pragma once

#include "common/util/intmap.h"
#include "common/util/node_bytes.h"

/*
 * Whether, since a look in the last hour, the machine has failed to move about as many pages as the
 * service has on its fullest node, and those are still there. It stays true while they are.
 * `last_looks` starts empty, and the caller frees its values.
 */
bool failed_moves_check(struct intmap *last_looks, const char *root, int pid,
			const struct node_bytes *resident);
