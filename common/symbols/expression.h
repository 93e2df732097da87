/* The DWARF expressions that occur in unwinding rules, worked out on a copy of the stack. */
#pragma once

#include "common/symbols/unwind.h"

#include <elfutils/libdw.h>

struct unwind_frame {
	const struct unwind_input *input;
	uint64_t regs[UNWIND_REGS];
	uint64_t cfa;
	uint64_t stack_address; /* Where the copy was taken from. */
};

/* Each fails if it needs memory outside the copy, or an operation that is not known. */
bool expression_read(const struct unwind_frame *frame, uint64_t address, uint64_t *value);
bool expression_value(const struct unwind_frame *frame, const Dwarf_Op *ops, size_t count,
		      uint64_t *value);
/* The contents of the register or the memory that the expression describes. */
bool expression_contents(const struct unwind_frame *frame, const Dwarf_Op *ops, size_t count,
			 uint64_t *value);
