/* From the code at a tick to the recipe for the address that the program was waiting for. */
#pragma once

#include "common/platform.h"

/* rax to rsp, rip, then r8 to r15, in the order of the kernel's enum perf_event_x86_regs. */
#define INSN_REGS_MASK UINT64_C(0xff01ff)

/* The recipe's lists go into `memory`. Without `speeds`, it does not say how fast its loop is. */
struct recipe insn_decode(const struct code *code, struct core_speeds *speeds,
			  struct arena *memory);

extern const struct register_layout insn_registers;
