/* Where the source has too few samples, the ticks that were added to it may stand in for them. */
#pragma once

#include "common/model/snapshot.h"

/*
 * For each process, whether to go by its ticks. The processes of a service all get the same answer,
 * since ticks and samples have different units. `before` is NULL, or has the processes that went by
 * ticks last time: those keep to them for as long as they can. The caller frees the result.
 */
bool *tick_choice_make(const struct snapshot *snapshot, const bool *before);
