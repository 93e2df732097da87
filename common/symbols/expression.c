#include "common/symbols/expression.h"

#include <dwarf.h>

#define OPS_LIMIT 32

bool expression_read(const struct unwind_frame *frame, uint64_t address, uint64_t *value)
{
	const struct unwind_input *input = frame->input;
	const uint64_t at = address - frame->stack_address;

	if (input->stack_size < sizeof(*value) || at > input->stack_size - sizeof(*value))
		return false;
	memcpy(value, (const char *)input->stack + at, sizeof(*value));
	return true;
}

static bool from_register(const struct unwind_frame *frame, uint64_t number, uint64_t offset,
			  uint64_t *value)
{
	if (number >= frame->input->layout->count)
		return false;
	*value = frame->regs[number] + offset;
	return true;
}

static bool operand(const struct unwind_frame *frame, const Dwarf_Op *op, uint64_t *value)
{
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		*value = op->atom - DW_OP_lit0;
	else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		*value = op->number;
	else if (op->atom == DW_OP_call_frame_cfa)
		*value = frame->cfa;
	else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return from_register(frame, op->atom - DW_OP_breg0, op->number, value);
	else
		return op->atom == DW_OP_bregx &&
		       from_register(frame, op->number, op->number2, value);
	return true;
}

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
	if (atom == DW_OP_plus)
		*left += right;
	else if (atom == DW_OP_minus)
		*left -= right;
	else if (atom == DW_OP_mul)
		*left *= right;
	else if (atom == DW_OP_and)
		*left &= right;
	else if (atom == DW_OP_shl)
		*left = right < 64 ? *left << right : 0;
	else if (atom == DW_OP_ge)
		*left = (int64_t)*left >= (int64_t)right;
	else
		return atom == DW_OP_drop;
	return true;
}

bool expression_value(const struct unwind_frame *frame, const Dwarf_Op *ops, size_t count,
		      uint64_t *value)
{
	uint64_t stack[OPS_LIMIT];
	size_t depth = 0;
	bool good = count <= OPS_LIMIT;

	for (size_t i = 0; good && i < count; i++) {
		if (operand(frame, &ops[i], &stack[depth])) {
			depth++;
		} else if (depth && ops[i].atom == DW_OP_plus_uconst) {
			stack[depth - 1] += ops[i].number;
		} else if (depth && ops[i].atom == DW_OP_deref) {
			good = expression_read(frame, stack[depth - 1], &stack[depth - 1]);
		} else {
			good = depth > 1 &&
			       combine(ops[i].atom, &stack[depth - 2], stack[depth - 1]);
			depth--;
		}
	}
	if (!good || !depth)
		return false;
	*value = stack[depth - 1];
	return true;
}

bool expression_contents(const struct unwind_frame *frame, const Dwarf_Op *ops, size_t count,
			 uint64_t *value)
{
	uint64_t address;

	if (!count)
		return false;
	if (ops[0].atom == DW_OP_regx)
		return from_register(frame, ops[0].number, 0, value);
	if (ops[count - 1].atom == DW_OP_stack_value)
		return expression_value(frame, ops, count - 1, value);
	return expression_value(frame, ops, count, &address) &&
	       expression_read(frame, address, value);
}
