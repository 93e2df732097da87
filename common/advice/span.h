/* How much memory a process's samples range over. */
#pragma once

#include "common/model/snapshot.h"

/*
 * In bytes, for a process by its index; with `slow_only`, of its pages on nodes without CPUs. The
 * gaps between sampled pages count where they look like pages that sampling has merely missed.
 */
uint64_t span_of_process(const struct snapshot *snapshot, size_t process, bool slow_only);
