#include "common/symbols/unwind.h"

#include "common/symbols/expression.h"
#include "common/symbols/modules.h"

enum { FRAME_POINTER = 6, STACK_POINTER = 7, INSTRUCTION_POINTER = UNWIND_REGS - 1 };

struct unwinder {
	struct modules modules;
};

struct unwinder *unwinder_new(void)
{
	return xcalloc(1, sizeof(struct unwinder));
}

void unwinder_free(struct unwinder *unwinder)
{
	if (unwinder)
		modules_free(&unwinder->modules);
	free(unwinder);
}

/* The caller frees them. */
static Dwarf_Frame *find_rules(struct unwinder *unwinder, const struct unwind_input *input,
			       uint64_t address)
{
	const struct mapping *mapping = input->find(input->context, address);
	const struct module *module =
		modules_get(&unwinder->modules, input->pid, mapping, FOR_UNWINDING);
	Dwarf_Frame *rules;

	if (module && module_code_address(module, mapping, &address) &&
	    (dwarf_cfi_addrframe(module->eh_frame, address, &rules) == 0 ||
	     dwarf_cfi_addrframe(module->debug_frame, address, &rules) == 0))
		return rules;
	return NULL;
}

static bool restore(Dwarf_Frame *rules, int number, const struct unwind_frame *frame,
		    uint64_t *value)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	return dwarf_frame_register(rules, number, room, &ops, &count) == 0 &&
	       expression_contents(frame, ops, count, value);
}

static bool step_by_rules(struct unwind_frame *frame, Dwarf_Frame *rules, bool *interrupted)
{
	const int return_column = dwarf_frame_info(rules, NULL, NULL, interrupted);
	struct unwind_frame caller = *frame;
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(rules, &ops, &count) != 0 ||
	    !expression_value(frame, ops, count, &frame->cfa) ||
	    !restore(rules, return_column, frame, &caller.regs[INSTRUCTION_POINTER]))
		return false;
	caller.regs[STACK_POINTER] = frame->cfa;
	/*
	 * A register that cannot be restored keeps its value: in an epilogue the rules still point
	 * to the slot that it was popped from, which is below the copy.
	 */
	for (int number = 0; number < INSTRUCTION_POINTER; number++)
		restore(rules, number, frame, &caller.regs[number]);
	*frame = caller;
	return true;
}

/* The register may hold anything, so the result counts only if it points into code. */
static bool step_by_frame_pointer(struct unwind_frame *frame)
{
	const uint64_t record = frame->regs[FRAME_POINTER];
	const struct mapping *mapping;

	if (record < frame->regs[STACK_POINTER] ||
	    !expression_read(frame, record, &frame->regs[FRAME_POINTER]) ||
	    !expression_read(frame, record + 8, &frame->regs[INSTRUCTION_POINTER]))
		return false;
	frame->regs[STACK_POINTER] = record + 16;
	mapping = frame->input->find(frame->input->context, frame->regs[INSTRUCTION_POINTER] - 1);
	return mapping && mapping->executable;
}

size_t unwinder_run(struct unwinder *unwinder, const struct unwind_input *input, uint64_t *chain,
		    size_t most)
{
	struct unwind_frame frame = { .input = input };
	bool interrupted = true;
	size_t count = 0;

	memcpy(frame.regs, input->regs, sizeof(frame.regs));
	while (count < most) {
		const uint64_t ip = frame.regs[INSTRUCTION_POINTER];
		/* Every call pushes something, but an interrupted function may have popped it. */
		const uint64_t lowest = frame.regs[STACK_POINTER] + !interrupted;
		Dwarf_Frame *rules;
		bool stepped;

		chain[count++] = ip;
		/* After a call that never returns, the return address is in the next function. */
		rules = find_rules(unwinder, input, ip - !interrupted);
		interrupted = false;
		stepped = rules ? step_by_rules(&frame, rules, &interrupted)
				: step_by_frame_pointer(&frame);
		free(rules);
		if (!stepped || !frame.regs[INSTRUCTION_POINTER] ||
		    address_is_kernel(frame.regs[INSTRUCTION_POINTER]) ||
		    frame.regs[STACK_POINTER] < lowest)
			break;
	}
	return count;
}
