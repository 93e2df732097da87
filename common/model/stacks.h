/* Call chains, each kept once. */
#pragma once

#include "common/model/tasks.h"

/* The stack of a sample whose chain is unknown, or was too rare to keep. */
#define STACK_NONE 0

/* Its frames run from the sampled instruction outwards. */
struct stack {
	uint64_t hash;
	uint32_t first, depth;
};

struct stacks {
	VEC(struct stack) list;
	VEC(struct frame) frames;
	struct intmap by_hash;
};

/* Leaves only STACK_NONE. A zeroed struct needs this before its first use. */
void stacks_reset(struct stacks *stacks);
void stacks_free(struct stacks *stacks);

uint32_t stacks_of_sample(struct stacks *stacks, const struct areas *areas,
			  const struct process *process, const struct sample *sample);
/* `hash` stands for the frames. */
uint32_t stacks_add(struct stacks *stacks, uint64_t hash, const struct frame *frames,
		    uint32_t depth);
/* Copies one of another table's stacks: whole, or only its sampled instruction. */
uint32_t stacks_adopt(struct stacks *stacks, const struct stacks *other, uint32_t id, bool whole);
