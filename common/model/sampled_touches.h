/*
 * First touches in the recordings of earlier releases, which only sampled the page faults. An
 * address takes its touch from the nearest sample, if that is near enough for its weight.
 */
#pragma once

#include "common/model/heap.h"

void sampled_touches_add(struct heap *heap, struct extent touch);
/* Looks only within the bounds. Returns NULL if it is unknown. */
const struct extent *sampled_touches_find(const struct heap *heap, struct bounds bounds,
					  uint64_t address);
