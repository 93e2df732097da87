/* Why a service's accesses are remote, and what to do about it. */
#pragma once

#include "common/advice/analysis.h"

/* If it advises a move, it sets `changes` to what that does to each node's room. */
struct finding diagnose(const struct analysis *analysis, const struct node_capacity **changes);
