/*
 * Fixture: advice on a scene, with policies that are made up in memory. These tests link with
 * nothing that reads the machine.
 */
#pragma once

#include "common/advice/wording.h"
#include "test/unit/scene.h"

#define MIB (UINT64_C(1) << 20)
#define HEAP UINT64_C(0x7f0000000000)

#define loads(count, from, size, ...) \
	scene_spray(count, HEAP, from, size, (struct scene_sample){ __VA_ARGS__ })

/*
 * Starts a scene. It returns the policies of SCENE_PID, for the test to change: it is pinned to
 * node 0, and has 128 MiB on node 1. Each node has room for 480 MiB.
 */
struct constraints *fixture_start(unsigned int abilities);
/* Ends the interval. The advice lasts until the next. */
const struct advice *fixture_advise(void);
/* A service that has ended has no policies. */
const struct advice *fixture_advise_in(struct advice_scope scope);
