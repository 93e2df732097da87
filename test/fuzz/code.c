/* libFuzzer: any bytes as the code around a tick. */
#include "common/util/alloc.h"
#include "test/fuzz/fuzz.h"
#include "x86/insn.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint64_t regs[__builtin_popcountll(INSN_REGS_MASK)];
	const size_t before = size > 1 ? MIN(data[0] % (size - 1), CODE_BEFORE) : 0;
	struct recipe recipe;
	struct access access;

	if (size < 2 || size - 1 - before > CODE_AFTER)
		return 0;
	memset(regs, data[0], sizeof(regs));
	recipe = insn_decode(
		&(struct code){ 0x401000, data + 1 + before, before, size - 1 - before });
	access = insn_locate(&recipe, regs);
	if (access.op > OP_PREFETCH || access.back > (int)before || -access.back >= CODE_AFTER)
		abort();
	return 0;
}
