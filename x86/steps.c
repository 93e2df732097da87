#include "x86/steps.h"

#include <Zydis/Zydis.h>
#include <elf.h>

#define RESULT 0
#define FIRST_ARGUMENT 5
#define STACK_POINTER 7
/* rax, rdx, rcx, rsi, rdi, and r8 to r11 */
#define CALLER_SAVED 0x0f37

static int number_of(ZydisRegister reg)
{
	static const int by_encoding[] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };

	reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
	return reg >= ZYDIS_REGISTER_RAX && reg <= ZYDIS_REGISTER_R15
		       ? by_encoding[reg - ZYDIS_REGISTER_RAX]
		       : NO_REGISTER;
}

static int register_of(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->size >= 32
		       ? number_of(operand->reg.value)
		       : NO_REGISTER;
}

static struct sum sum_of(const struct step *step, const ZydisDecodedOperandMem *memory)
{
	const bool relative = memory->base == ZYDIS_REGISTER_RIP;
	const uint64_t from = relative ? step->address + step->length : 0;

	return (struct sum){ number_of(memory->base), number_of(memory->index), memory->scale,
			     (int64_t)(from + (uint64_t)memory->disp.value), relative };
}

static struct sum plus(int reg, int64_t constant)
{
	return (struct sum){ reg, NO_REGISTER, 0, constant };
}

static struct sum times(int reg, int64_t factor)
{
	return (struct sum){ NO_REGISTER, reg, factor };
}

static bool find_value(const ZydisDecodedInstruction *info, const ZydisDecodedOperand *operands,
		       struct step *step)
{
	const int own = step->destination, other = register_of(&operands[1]);
	const bool immediate = operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	const int64_t constant = immediate ? operands[1].imm.value.s : 0;

	switch (info->mnemonic) {
	case ZYDIS_MNEMONIC_LEA:
		step->value = sum_of(step, &operands[1].mem);
		return true;
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVSXD:
		step->value = plus(other, constant);
		return immediate || other != NO_REGISTER;
	case ZYDIS_MNEMONIC_ADD:
		step->value = (struct sum){ own, other, 1, constant };
		return immediate || other != NO_REGISTER;
	case ZYDIS_MNEMONIC_SUB:
		step->value = (struct sum){ own, other, -1, -constant };
		return immediate || other != NO_REGISTER;
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_DEC:
		step->value = plus(own, info->mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1);
		return true;
	case ZYDIS_MNEMONIC_XOR:
		step->value = plus(NO_REGISTER, 0);
		return other == own;
	case ZYDIS_MNEMONIC_SHL:
		step->value = times(own, INT64_C(1) << (constant & 31));
		return immediate && constant >= 0 && constant < 32;
	case ZYDIS_MNEMONIC_IMUL:
		if (info->operand_count_visible != 3 || other == NO_REGISTER)
			return false;
		step->value = times(other, operands[2].imm.value.s);
		return true;
	default:
		step->value = plus(other, 0);
		return info->meta.category == ZYDIS_CATEGORY_CMOV && other != NO_REGISTER &&
		       operands[0].size == 64;
	}
}

static void find_effect(const ZydisDecodedInstruction *info, const ZydisDecodedOperand *operands,
			struct step *step)
{
	const bool pushes = info->mnemonic == ZYDIS_MNEMONIC_PUSH;
	const bool wide = operands[0].size == 64;

	step->destination = register_of(&operands[0]);
	if (pushes || info->mnemonic == ZYDIS_MNEMONIC_POP) {
		step->destination = STACK_POINTER;
		step->value = plus(STACK_POINTER, pushes ? -8 : 8);
		step->effect = EFFECT_SET;
	} else if (step->destination == NO_REGISTER) {
		step->stores = info->mnemonic == ZYDIS_MNEMONIC_MOV && step->accesses && wide &&
			       register_of(&operands[1]) != NO_REGISTER;
		step->stored = step->stores ? register_of(&operands[1]) : 0;
	} else if (info->mnemonic == ZYDIS_MNEMONIC_MOV && step->accesses && wide) {
		step->effect = EFFECT_LOAD;
	} else if (find_value(info, operands, step)) {
		step->effect = wide ? EFFECT_SET : EFFECT_NARROW;
		if (info->meta.category == ZYDIS_CATEGORY_CMOV)
			step->effect = EFFECT_SELECT;
	}
}

static void find_flow(const ZydisDecodedInstruction *info, struct step *step)
{
	const bool direct = info->raw.imm[0].is_relative;

	step->target = step->address + step->length + (uint64_t)info->raw.imm[0].value.s;
	step->calls = info->meta.category == ZYDIS_CATEGORY_CALL;
	if (step->calls)
		step->clobbers = CALLER_SAVED;
	else if (info->meta.category == ZYDIS_CATEGORY_COND_BR)
		step->flow = FLOW_BRANCH;
	else if (info->meta.category == ZYDIS_CATEGORY_UNCOND_BR)
		step->flow = direct ? FLOW_JUMP : FLOW_INDIRECT;
	else if (info->meta.category == ZYDIS_CATEGORY_RET || info->mnemonic == ZYDIS_MNEMONIC_UD2)
		step->flow = FLOW_END;
}

/* Not the stack's own pushes, nor string instructions, which have two; nor a thread's variables. */
static bool is_plain_access(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
	       operand->mem.type == ZYDIS_MEMOP_TYPE_MEM &&
	       operand->visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT &&
	       operand->mem.segment != ZYDIS_REGISTER_FS &&
	       operand->mem.segment != ZYDIS_REGISTER_GS;
}

static bool read_step(const uint8_t *bytes, size_t size, uint64_t address, struct step *step)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction info;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &info, operands)))
		return false;
	*step = (struct step){ address, .length = info.length };
	step->pads = info.mnemonic == ZYDIS_MNEMONIC_NOP || info.mnemonic == ZYDIS_MNEMONIC_INT3;
	for (int i = 0; i < info.operand_count && !step->pads; i++) {
		const int written =
			operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
					operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE
				? number_of(operands[i].reg.value)
				: NO_REGISTER;

		if (is_plain_access(&operands[i])) {
			step->accesses = true;
			step->access = sum_of(step, &operands[i].mem);
		} else if (written != NO_REGISTER) {
			step->clobbers |= 1U << written;
		}
	}
	if (info.operand_count && !step->pads)
		find_effect(&info, operands, step);
	find_flow(&info, step);
	return true;
}

const struct step_reader steps_reader = { read_step, STACK_POINTER,  8,
					  EM_X86_64, FIRST_ARGUMENT, RESULT };
