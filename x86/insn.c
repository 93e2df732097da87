#include "x86/insn.h"

#include <Zydis/Zydis.h>

#define NO_REG 0xff
/* Decoding has all but surely fallen into step after this many bytes. */
#define VOTING_BYTES 48

/* address = displacement + regs[base] + regs[index] * scale */
struct formula {
	uint64_t displacement;
	uint8_t base, index, scale;
	uint8_t op;	   /* enum op */
	uint8_t precision; /* enum address_precision */
	bool narrow;	   /* A 32-bit address. */
	int8_t back;
	bool modifies;
};

_Static_assert(sizeof(struct formula) <= sizeof(struct recipe), "a recipe holds a formula");

struct insn {
	ZydisDecodedInstruction info;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	uint64_t address;
	bool retired; /* The registers are those it left behind. */
};

static ZydisRegister whole(ZydisRegister reg)
{
	return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
}

/* Its position among the sampled registers. */
static uint8_t slot_of(ZydisRegister reg)
{
	static const uint8_t by_encoding[] = {
		0, 2, 3, 1, 7, 6, 4, 5, 9, 10, 11, 12, 13, 14, 15, 16
	};

	reg = whole(reg);
	if (reg < ZYDIS_REGISTER_RAX || reg > ZYDIS_REGISTER_R15)
		return NO_REG;
	return by_encoding[reg - ZYDIS_REGISTER_RAX];
}

static bool is_branch(const ZydisDecodedInstruction *info)
{
	return info->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE ||
	       info->meta.category == ZYDIS_CATEGORY_RET;
}

static bool is_repeated(const ZydisDecodedInstruction *info)
{
	return info->attributes &
	       (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
}

/* Of two (movs, push from memory), the one that is read: a load stalls, a store is buffered. */
static const ZydisDecodedOperand *memory_operand(const struct insn *insn)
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
		if (!found || !(found->actions & ZYDIS_OPERAND_ACTION_MASK_READ))
			found = operand;
	}
	return found;
}

static bool overwrote(const struct insn *insn, ZydisRegister reg)
{
	for (int i = 0; insn->retired && reg && i < insn->info.operand_count; i++) {
		const ZydisDecodedOperand *operand = &insn->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
		    whole(operand->reg.value) == whole(reg))
			return true;
	}
	return false;
}

/* Stack and string instructions move their pointer by a known step. Returns whether it did. */
static bool undo_step(const struct insn *insn, const ZydisDecodedOperand *operand,
		      struct formula *formula)
{
	const bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
	const bool string = insn->info.meta.category == ZYDIS_CATEGORY_STRINGOP;
	const bool stack = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
			   operand->mem.base == ZYDIS_REGISTER_RSP;

	if (!string && !stack)
		return false;
	/* A push has yet to make room; a pop or a string op has already stepped past. */
	if (stack && writes ? !insn->retired : insn->retired)
		formula->displacement -= operand->size / 8;
	return true;
}

/* A load can overwrite a register of its own address. What is left may still name the mapping. */
static void allow_for_overwrite(const struct insn *insn, const ZydisDecodedOperand *operand,
				struct formula *formula)
{
	const bool lost_base = overwrote(insn, operand->mem.base);
	const bool lost_index = overwrote(insn, operand->mem.index);
	const bool loads_pointer = insn->info.mnemonic == ZYDIS_MNEMONIC_MOV && operand->size == 64;

	if (lost_index) {
		formula->index = NO_REG;
		formula->precision = ADDRESS_BASE;
	}
	if (!lost_base)
		return;
	if (formula->index != NO_REG && formula->scale == 1) {
		formula->base = NO_REG;
		formula->precision = ADDRESS_BASE;
	} else if (loads_pointer) {
		*formula = (struct formula){ .base = formula->base,
					     .index = NO_REG,
					     .op = formula->op,
					     .precision = ADDRESS_NEIGHBOUR };
	} else {
		formula->op = OP_UNRESOLVED;
	}
}

static struct formula formula_of(const struct insn *insn)
{
	const ZydisDecodedOperand *operand = memory_operand(insn);
	const ZydisInstructionCategory category = insn->info.meta.category;
	struct formula formula;

	if (!operand)
		return (struct formula){ .op = OP_OTHER };
	/* Neither the vector registers nor the segment bases are sampled. */
	if (operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB ||
	    operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS)
		return (struct formula){ .op = OP_UNRESOLVED };

	formula = (struct formula){
		.displacement = (uint64_t)operand->mem.disp.value,
		.base = slot_of(operand->mem.base),
		.index = slot_of(operand->mem.index),
		.scale = operand->mem.scale,
		.op = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ ? OP_LOAD : OP_STORE,
		.narrow = insn->info.address_width == 32,
		.modifies = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ &&
			    operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
	};
	if (category == ZYDIS_CATEGORY_PREFETCH || category == ZYDIS_CATEGORY_PREFETCHWT1)
		formula.op = OP_PREFETCH;
	if (operand->mem.base == ZYDIS_REGISTER_RIP || operand->mem.base == ZYDIS_REGISTER_EIP)
		formula.displacement += insn->address + insn->info.length;
	else if (!undo_step(insn, operand, &formula))
		allow_for_overwrite(insn, operand, &formula);
	return formula;
}

static bool decode_brief(const ZydisDecoder *decoder, const struct code *code, ptrdiff_t offset,
			 ZydisDecodedInstruction *info)
{
	return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
		decoder, NULL, code->at + offset, (size_t)((ptrdiff_t)code->after - offset), info));
}

static bool decode_full(const ZydisDecoder *decoder, const struct code *code, size_t back,
			struct insn *insn)
{
	insn->address = code->ip - back;
	insn->retired = back;
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(decoder, code->at - back, code->after + back,
						   &insn->info, insn->operands));
}

/*
 * x86 cannot be decoded backwards, but decoding from a wrong offset soon falls into step. So
 * each earlier offset from which decoding reaches the IP votes for the last instruction on its
 * way, with more weight the further it came. Returns that instruction's length, or 0.
 */
static size_t vote_on_predecessor(const ZydisDecoder *decoder, const struct code *code)
{
	size_t last[VOTING_BYTES + 1] = { 0 }, votes[ZYDIS_MAX_INSTRUCTION_LENGTH + 1] = { 0 };
	size_t winner = 0;

	for (size_t back = 1; back <= MIN(code->before, VOTING_BYTES); back++) {
		ZydisDecodedInstruction info;

		if (!decode_brief(decoder, code, -(ptrdiff_t)back, &info) || info.length > back)
			continue;
		last[back] = info.length == back ? back : last[back - info.length];
		if (!last[back])
			continue;
		votes[last[back]] += back;
		if (votes[last[back]] > votes[winner])
			winner = last[back];
	}
	return winner;
}

static bool jumps_to_ip(const ZydisDecodedInstruction *info, ptrdiff_t at)
{
	return is_branch(info) && info->raw.imm[0].is_relative &&
	       at + info->length + info->raw.imm[0].value.s == 0;
}

/* At the top of a loop the last instruction to run was the branch, not the one above. */
static bool starts_a_loop(const ZydisDecoder *decoder, const struct code *code)
{
	ZydisDecodedInstruction info;

	for (ptrdiff_t at = 0; at < (ptrdiff_t)code->after; at += info.length) {
		if (!decode_brief(decoder, code, at, &info) ||
		    info.meta.category == ZYDIS_CATEGORY_RET)
			break;
		if (jumps_to_ip(&info, at))
			return true;
	}
	return false;
}

/* Intel's cores run such a load and the conditional jump after it as one operation. */
static bool fuses_with_jump(const struct insn *insn)
{
	const ZydisMnemonic name = insn->info.mnemonic;
	const ZydisDecodedOperand *operand = memory_operand(insn);

	return (name == ZYDIS_MNEMONIC_CMP || name == ZYDIS_MNEMONIC_TEST ||
		name == ZYDIS_MNEMONIC_ADD || name == ZYDIS_MNEMONIC_SUB ||
		name == ZYDIS_MNEMONIC_AND) &&
	       operand && !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) &&
	       operand->mem.base != ZYDIS_REGISTER_RIP && !insn->info.raw.imm[0].size;
}

/* Whether a conditional jump starts `at` bytes from the IP, and has a load fused with it. */
static bool find_fused_at(const ZydisDecoder *decoder, const struct code *code, ptrdiff_t at,
			  struct insn *load)
{
	const struct code jump = { code->ip + (uint64_t)at, code->at + at,
				   code->before + (size_t)at, code->after - (size_t)at };
	ZydisDecodedInstruction info;
	size_t back;

	if (!decode_brief(decoder, code, at, &info) ||
	    info.meta.category != ZYDIS_CATEGORY_COND_BR ||
	    (at + info.length != 0 && !jumps_to_ip(&info, at)))
		return false;
	back = vote_on_predecessor(decoder, &jump);
	return back && decode_full(decoder, &jump, back, load) && fuses_with_jump(load);
}

/*
 * A tick that waited for a fused load falls on either side of its jump. `back` is the length of the
 * instruction before the IP. The nearest pair that leads to the IP is taken.
 */
static bool find_fused(const ZydisDecoder *decoder, const struct code *code, size_t back,
		       struct insn *load)
{
	for (size_t far = 1; back && far < MAX(code->before, code->after); far++)
		if ((far >= back && far < code->before &&
		     find_fused_at(decoder, code, -(ptrdiff_t)far, load)) ||
		    (far < code->after && find_fused_at(decoder, code, (ptrdiff_t)far, load)))
			return true;
	return false;
}

/* A loop's limit on the stack is cached, and a load at the IP is then the likelier to be slow. */
static bool outweighs(const struct insn *fused, const struct insn *here)
{
	return !memory_operand(here) || memory_operand(fused)->mem.base != ZYDIS_REGISTER_RSP;
}

static struct formula choose(const struct code *code)
{
	struct insn here, previous;
	struct formula formula;
	ZydisDecoder decoder;
	bool follows_access;
	size_t back;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!decode_full(&decoder, code, 0, &here))
		return (struct formula){ .op = OP_UNRESOLVED };
	/* A string instruction is interrupted in the middle. */
	if (is_repeated(&here.info))
		return formula_of(&here);

	back = vote_on_predecessor(&decoder, code);
	follows_access = back && decode_full(&decoder, code, back, &previous) &&
			 !is_branch(&previous.info) && memory_operand(&previous) &&
			 !starts_a_loop(&decoder, code);
	if (!follows_access &&
	    !(find_fused(&decoder, code, back, &previous) && outweighs(&previous, &here)))
		return formula_of(&here);
	formula = formula_of(&previous);
	formula.back = (int8_t)(code->ip - previous.address);
	return formula;
}

struct recipe insn_decode(const struct code *code)
{
	const struct formula formula = choose(code);
	struct recipe recipe = { 0 };

	memcpy(&recipe, &formula, sizeof(formula));
	return recipe;
}

struct access insn_locate(const struct recipe *recipe, const uint64_t *regs)
{
	struct formula formula;
	uint64_t address;

	memcpy(&formula, recipe, sizeof(formula));
	if (!op_is_memory(formula.op))
		return (struct access){ .op = formula.op };

	address = formula.displacement;
	if (formula.base != NO_REG)
		address += regs[formula.base];
	if (formula.index != NO_REG)
		address += regs[formula.index] * formula.scale;
	if (formula.narrow)
		address = (uint32_t)address;
	return (struct access){ formula.op, formula.precision, address, formula.back,
				formula.modifies };
}

const struct register_layout insn_registers = {
	.count = 17,
	.stack_pointer = 7,
	.frame_pointer = 6,
	.calls_push = true,
	.sample_mask = INSN_REGS_MASK,
	.in_sample = { 0, 3, 2, 1, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16, 8 },
};
