/* libFuzzer: any bytes as an unwinding rule, and as the stack that it reads. */
#include "common/symbols/expression.h"
#include "common/util/alloc.h"
#include "test/fuzz/fuzz.h"
#include "x86/insn.h"

#define STACK UINT64_C(0x7ffc00000000)
#define OP_BYTES 3

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const size_t count = size / OP_BYTES;
	const struct unwind_input input = { .layout = &insn_registers,
					    .stack = data,
					    .stack_size = size };
	AUTO_FREE Dwarf_Op *ops = xcalloc(count, sizeof(*ops));
	struct unwind_frame frame = { &input, .cfa = STACK + size / 2, .stack_address = STACK };
	uint64_t value;

	for (size_t i = 0; i < UNWIND_REGS; i++)
		frame.regs[i] = STACK + i;
	for (const uint8_t *op = data; op < data + count * OP_BYTES; op += OP_BYTES)
		ops[(op - data) / OP_BYTES] =
			(Dwarf_Op){ op[0], (uint64_t)(int8_t)op[1], (uint64_t)(int8_t)op[2] };
	expression_value(&frame, ops, count, &value);
	expression_contents(&frame, ops, count, &value);
	return 0;
}
