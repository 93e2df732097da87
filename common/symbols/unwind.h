/* Call chains from a copy of the stack, for code without frame pointers. */
#pragma once

#include "common/model/event.h"

/* At most. */
#define UNWIND_REGS 33

/* An architecture's registers, by their DWARF numbers. The last is the instruction pointer. */
struct register_layout {
	uint8_t count, stack_pointer, frame_pointer;
	bool calls_push;		/* A call leaves its return address on the stack. */
	uint64_t sample_mask;		/* What to ask perf for. */
	uint8_t in_sample[UNWIND_REGS]; /* Where each is among the registers of a sample. */
};

struct unwind_input {
	int pid;
	const struct register_layout *layout;
	const uint64_t *regs; /* As in a sample. */
	const void *stack;    /* From the stack pointer up. */
	size_t stack_size;
	/* The process's mapping that holds an address, or NULL. */
	const struct mapping *(*find)(void *context, uint64_t address);
	void *context;
};

/* One thread at a time may use it. */
struct unwinder;

struct unwinder *unwinder_new(void);
void unwinder_free(struct unwinder *unwinder);

/* Fills `chain` with the instruction pointer and then return addresses. Returns how many. */
size_t unwinder_run(struct unwinder *unwinder, const struct unwind_input *input, uint64_t *chain,
		    size_t most);
