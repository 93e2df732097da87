/* Call chains from a copy of the stack, for code without frame pointers. */
#pragma once

#include "common/model/event.h"

#include <stddef.h>

#define UNWIND_REGS 17

struct unwind_input {
	int pid;
	uint64_t regs[UNWIND_REGS]; /* By DWARF number; the last is the instruction pointer. */
	uint64_t stack_address;
	const void *stack;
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
