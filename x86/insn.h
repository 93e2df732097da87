/* From the code and registers at a tick to the address that the program was waiting for. */
#pragma once

#include "common/platform.h"

/* rax to rsp, rip, then r8 to r15, in the order of the kernel's enum perf_event_x86_regs. */
#define INSN_REGS_MASK UINT64_C(0xff01ff)

/*
 * An interrupt lands after the stalled instruction has retired, so this takes the one before the
 * IP if that touches memory and can have been the last to run, and otherwise the one at the IP.
 */
struct recipe insn_decode(const struct code *code);
struct access insn_locate(const struct recipe *recipe, const uint64_t *regs);

extern const struct register_layout insn_registers;
