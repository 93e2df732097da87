/* One instruction, as far as it moves addresses between registers. Those have their DWARF numbers.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define STEP_REGS 16
#define NO_REGISTER (-1)

/* base + index * scale + constant */
struct sum {
	int base, index;
	int64_t scale, constant;
	bool is_static; /* The constant is an address in the same file. */
};

enum step_flow { FLOW_ON, FLOW_BRANCH, FLOW_JUMP, FLOW_INDIRECT, FLOW_END };

enum step_effect {
	EFFECT_NONE,
	EFFECT_SET,    /* The destination becomes `value`. */
	EFFECT_NARROW, /* The same in fewer bits, which leaves no pointer. */
	EFFECT_SELECT, /* It may become that, or stay as it is. */
	EFFECT_LOAD,   /* It becomes the pointer that is at `access`. */
};

struct step {
	uint64_t address, target;
	unsigned int length;
	enum step_flow flow;
	bool pads;  /* It only fills a gap. */
	bool calls; /* Then it flows on, as the callee returns. */
	bool accesses;
	struct sum access;
	enum step_effect effect;
	int destination;
	struct sum value;
	bool stores; /* It copies all of the register `stored` to `access`. */
	int stored;
	uint32_t clobbers; /* The registers that change in any other way. */
};

struct step_reader {
	bool (*read)(const uint8_t *bytes, size_t size, uint64_t address, struct step *step);
	int stack_pointer;
	int pushed_bytes;	    /* That a call leaves on the stack. */
	unsigned int machine;	    /* The e_machine of the files that it can read. */
	int first_argument, result; /* Of a call. */
};
