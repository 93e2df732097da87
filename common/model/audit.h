/* Checks a snapshot's independent measurements against each other. */
#pragma once

#include "common/model/snapshot.h"

/*
 * For a snapshot that has just been filled. Takes the silent counters out of its abilities, and
 * sets `unsampled`, `disputed` and each process's `stalls_disputed`.
 */
void audit_snapshot(struct snapshot *snapshot);
