/* Each instruction of a process is read and decoded once. A zeroed cache is empty. */
#pragma once

#include "common/platform.h"
#include "common/util/arena.h"
#include "common/util/intmap.h"

struct recipes {
	struct intmap by_ip;
	struct arena memory;
};

const struct recipe *recipes_cached(const struct recipes *recipes, uint64_t ip);
/* Reads the code from the tick's task and keeps the recipe. NULL if it cannot be read. */
const struct recipe *recipes_learn(struct recipes *recipes, const struct platform *platform,
				   const struct event *tick);
void recipes_clear(struct recipes *recipes);
