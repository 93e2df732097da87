/* One decoded instruction, for the files that follow the code around a tick. */
#pragma once

#include "common/symbols/recipe.h"

#include <Zydis/Zydis.h>

/* Positions among the sampled registers. */
enum { RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP, R8, R11 = R8 + 3, SAMPLED_REGS = R8 + 8 };
#define NO_REG (-1)

struct insn {
	ZydisDecodedInstruction info;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	uint64_t address;
	bool entered; /* A call whose function's instructions follow it. */
};

/* Each returns false if there is no instruction at that address. The first skips the operands. */
bool instruction_skim(const struct code *code, uint64_t address, ZydisDecodedInstruction *info);
bool instruction_decode(const struct code *code, uint64_t address, struct insn *insn);

ZydisRegister instruction_whole(ZydisRegister reg);
int instruction_slot(ZydisRegister reg);
/* Calls and returns too. */
bool instruction_is_branch(const ZydisDecodedInstruction *info);
bool instruction_is_fence(const ZydisDecodedInstruction *info);
bool instruction_is_repeated(const ZydisDecodedInstruction *info);
/* Where a direct branch at that address goes, or else 0. */
uint64_t instruction_target(const ZydisDecodedInstruction *info, uint64_t address);
/* Of two (movs, push from memory), the one that is read: a load stalls, a store is buffered. */
const ZydisDecodedOperand *instruction_access(const struct insn *insn);
enum op instruction_op(const struct insn *insn);

static inline bool operand_is_read(const ZydisDecodedOperand *operand)
{
	return operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
}

static inline bool operand_is_written(const ZydisDecodedOperand *operand)
{
	return operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
}
