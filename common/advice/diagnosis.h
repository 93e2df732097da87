/* Why a service's accesses are remote, and what to do about it. docs/advice.md has the reasoning.
 */
#pragma once

#include "common/advice/analysis.h"

/*
 * If it advises a move, it sets `changes` to what that does to each node's room. Everything goes
 * into the arena.
 */
struct finding diagnose(const struct analysis *analysis, struct arena *arena,
			const struct node_capacity **changes);
