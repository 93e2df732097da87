/* libFuzzer: any bytes as the code around a tick. */
#include "common/collect/loops.h"
#include "test/fuzz/fuzz.h"
#include "x86/insn.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct core_speeds speeds;
	uint64_t regs[__builtin_popcountll(INSN_REGS_MASK)];
	const size_t before = size > 1 ? MIN(data[0] % (size - 1), CODE_BEFORE) : 0;
	struct known_code known = { 0 };
	struct arena memory = { 0 };
	struct loops loops = { 0 };

	if (size < 2 || size - 1 - before > CODE_AFTER)
		return 0;
	known.recipe = insn_decode(&(struct code){ 0x401000, data + 1 + before, before,
						   size - 1 - before, data[0] % 8 == 0 },
				   &speeds, &memory);
	for (uint64_t turn = 1; turn <= 4; turn++) {
		struct event tick = { turn * 100000, .sample = { .ip = 0x401000,
								 .regs = regs,
								 .stack = data,
								 .stack_size = (uint32_t)size } };
		struct loop_tick in_loop;
		struct progress progress;
		struct scatter scatter;

		for (size_t i = 0; i < ARRAY_SIZE(regs); i++)
			regs[i] = data[0] * (turn << 12);
		locate_tick(&(struct locator){ &insn_registers, NULL, &(struct maps){ 0 } }, &known,
			    &tick.sample, &progress, &scatter);
		in_loop = loops_take(&loops, &known, &progress, &scatter, &tick);
		if (op_is_memory(tick.sample.op))
			loops_judge(&loops, &in_loop, &tick.sample);
		if (tick.sample.op > OP_PREFETCH || tick.sample.ip - (0x401000 - before) >= size)
			abort();
	}
	loops_clear(&loops);
	arena_free(&memory);
	return 0;
}
