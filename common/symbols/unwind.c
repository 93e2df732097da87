#include "common/symbols/unwind.h"

#include "common/symbols/expression.h"
#include "common/symbols/modules.h"
#include "common/symbols/system.h"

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
	const struct register_layout *layout = frame->input->layout;
	const int return_column = dwarf_frame_info(rules, NULL, NULL, interrupted);
	struct unwind_frame caller = *frame;
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(rules, &ops, &count) != 0 ||
	    !expression_value(frame, ops, count, &frame->cfa) ||
	    !restore(rules, return_column, frame, &caller.regs[layout->count - 1]))
		return false;
	caller.regs[layout->stack_pointer] = frame->cfa;
	/*
	 * A register that cannot be restored keeps its value: in an epilogue the rules still point
	 * to the slot that it was popped from, which is below the copy.
	 */
	for (int number = 0; number < layout->count - 1; number++)
		restore(rules, number, frame, &caller.regs[number]);
	*frame = caller;
	return true;
}

/* The register may hold anything, so the result counts only if it points into code. */
static bool step_by_frame_pointer(struct unwind_frame *frame)
{
	const struct register_layout *layout = frame->input->layout;
	const uint64_t record = frame->regs[layout->frame_pointer];
	const struct mapping *mapping;

	if (record < frame->regs[layout->stack_pointer] ||
	    !expression_read(frame, record, &frame->regs[layout->frame_pointer]) ||
	    !expression_read(frame, record + 8, &frame->regs[layout->count - 1]))
		return false;
	frame->regs[layout->stack_pointer] = record + 16;
	mapping = frame->input->find(frame->input->context, frame->regs[layout->count - 1] - 1);
	return mapping && mapping->executable;
}

/*
 * With perf maps, Python calls its interpreter through a trampoline for each function. That has no
 * rules, and keeps one word on the stack: the frame pointer if it pushes that, or else nothing.
 */
static bool step_over_trampoline(struct unwind_frame *frame, uint64_t callee)
{
	const struct unwind_input *input = frame->input;
	uint64_t *top = &frame->regs[input->layout->stack_pointer];
	uint64_t *ip = &frame->regs[input->layout->count - 1];
	const struct mapping *own = input->find(input->context, *ip), *called;

	if (!own || own->inode || !input->layout->calls_push ||
	    *top == frame->regs[input->layout->frame_pointer])
		return false;
	called = input->find(input->context, callee);
	if (!called || !system_is_python(called->name) || !expression_read(frame, *top + 8, ip))
		return false;
	*top += 16;
	return true;
}

size_t unwinder_run(struct unwinder *unwinder, const struct unwind_input *input, uint64_t *chain,
		    size_t most)
{
	const struct register_layout *layout = input->layout;
	struct unwind_frame frame = { .input = input };
	bool interrupted = true;
	size_t count = 0;

	for (size_t number = 0; number < layout->count; number++)
		frame.regs[number] = input->regs[layout->in_sample[number]];
	frame.stack_address = frame.regs[layout->stack_pointer];
	while (count < most) {
		const uint64_t ip = frame.regs[layout->count - 1];
		/* An interrupted function may have popped what its call pushed. */
		const uint64_t lowest =
			frame.regs[layout->stack_pointer] + (layout->calls_push && !interrupted);
		Dwarf_Frame *rules;
		bool stepped;

		chain[count++] = ip;
		/* After a call that never returns, the return address is in the next function. */
		rules = find_rules(unwinder, input, ip - !interrupted);
		interrupted = false;
		stepped = rules ? step_by_rules(&frame, rules, &interrupted)
				: (count > 1 && step_over_trampoline(&frame, chain[count - 2])) ||
					  step_by_frame_pointer(&frame);
		free(rules);
		if (!stepped || !frame.regs[layout->count - 1] ||
		    address_is_kernel(frame.regs[layout->count - 1]) ||
		    frame.regs[layout->stack_pointer] < lowest)
			break;
	}
	return count;
}
