#include "x86/instruction.h"

struct bytes_at {
	ZydisDecoder decoder;
	const uint8_t *data;
	size_t size;
	uint8_t copy[ZYDIS_MAX_INSTRUCTION_LENGTH];
};

static void find_bytes(struct bytes_at *bytes, const struct code *code, uint64_t address)
{
	const uint64_t offset = address - (code->ip - code->before);
	const size_t size = code->before + code->after;

	ZydisDecoderInit(&bytes->decoder,
			 code->narrow ? ZYDIS_MACHINE_MODE_LONG_COMPAT_32
				      : ZYDIS_MACHINE_MODE_LONG_64,
			 code->narrow ? ZYDIS_STACK_WIDTH_32 : ZYDIS_STACK_WIDTH_64);
	bytes->data = bytes->copy;
	bytes->size = 0;
	if (offset < size && (offset + sizeof(bytes->copy) <= size || code->after < CODE_AFTER)) {
		bytes->data = code->at - code->before + offset;
		bytes->size = size - offset;
	} else if (code->fetch) {
		bytes->size = code->fetch(code->context, address, bytes->copy, sizeof(bytes->copy));
	}
}

bool instruction_skim(const struct code *code, uint64_t address, ZydisDecodedInstruction *info)
{
	struct bytes_at bytes;

	find_bytes(&bytes, code, address);
	return ZYAN_SUCCESS(
		ZydisDecoderDecodeInstruction(&bytes.decoder, NULL, bytes.data, bytes.size, info));
}

bool instruction_decode(const struct code *code, uint64_t address, struct insn *insn)
{
	struct bytes_at bytes;

	find_bytes(&bytes, code, address);
	insn->address = address;
	insn->entered = false;
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&bytes.decoder, bytes.data, bytes.size,
						   &insn->info, insn->operands));
}

ZydisRegister instruction_whole(ZydisRegister reg)
{
	return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
}

int instruction_slot(ZydisRegister reg)
{
	static const int by_encoding[] = { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI };

	reg = instruction_whole(reg);
	if (reg < ZYDIS_REGISTER_RAX || reg > ZYDIS_REGISTER_R15)
		return NO_REG;
	return reg < ZYDIS_REGISTER_R8 ? by_encoding[reg - ZYDIS_REGISTER_RAX]
				       : R8 + (int)(reg - ZYDIS_REGISTER_R8);
}

bool instruction_is_branch(const ZydisDecodedInstruction *info)
{
	return info->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE ||
	       info->meta.category == ZYDIS_CATEGORY_RET;
}

bool instruction_is_fence(const ZydisDecodedInstruction *info)
{
	return info->mnemonic == ZYDIS_MNEMONIC_MFENCE || info->mnemonic == ZYDIS_MNEMONIC_SFENCE;
}

bool instruction_is_repeated(const ZydisDecodedInstruction *info)
{
	return info->attributes &
	       (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
}

uint64_t instruction_target(const ZydisDecodedInstruction *info, uint64_t address)
{
	return instruction_is_branch(info) && info->raw.imm[0].is_relative
		       ? address + info->length + (uint64_t)info->raw.imm[0].value.s
		       : 0;
}

const ZydisDecodedOperand *instruction_access(const struct insn *insn)
{
	const ZydisDecodedOperand *found = NULL;

	if (insn->info.meta.category == ZYDIS_CATEGORY_NOP ||
	    insn->info.meta.category == ZYDIS_CATEGORY_WIDENOP)
		return NULL;
	for (int i = 0; i < insn->info.operand_count; i++) {
		const ZydisDecodedOperand *operand = &insn->operands[i];

		if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
		    (operand->mem.type != ZYDIS_MEMOP_TYPE_MEM &&
		     operand->mem.type != ZYDIS_MEMOP_TYPE_VSIB))
			continue;
		if (!found || !operand_is_read(found))
			found = operand;
	}
	return found;
}

enum op instruction_op(const struct insn *insn)
{
	const ZydisDecodedOperand *access = instruction_access(insn);
	const ZydisInstructionCategory category = insn->info.meta.category;

	if (!access)
		return OP_OTHER;
	/* The base of a thread's own variables is not sampled. Any but an array is cached. */
	if (access->mem.segment == ZYDIS_REGISTER_FS || access->mem.segment == ZYDIS_REGISTER_GS)
		return access->mem.index ? OP_UNRESOLVED : OP_OTHER;
	if (category == ZYDIS_CATEGORY_PREFETCH || category == ZYDIS_CATEGORY_PREFETCHWT1)
		return OP_PREFETCH;
	return operand_is_read(access) ? OP_LOAD : OP_STORE;
}
