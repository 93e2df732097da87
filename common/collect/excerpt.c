#include "common/collect/excerpt.h"

#include "preload/journal.h"

/* Those of the caller's frame pointer, of the return address and of the caller's stack. */
enum { AT_FRAME_POINTER, AT_RETURN, AT_STACK };

void excerpt_add(struct eventbuf *pending, const struct event *allocation,
		 const struct register_layout *layout)
{
	const struct object_change *change = &allocation->object;
	uint64_t image[EXCERPT_POSITIONS] = { 0 }, regs[UNWIND_REGS] = { 0 };
	struct event event = *allocation;
	size_t end = AT_STACK + 1;

	for (uint32_t i = 1; i < change->depth; i++) {
		const size_t position = (change->chain[i] >> EXCERPT_SHIFT) % EXCERPT_POSITIONS;

		image[position] = change->chain[i] & ((UINT64_C(1) << EXCERPT_SHIFT) - 1);
		end = MAX(end, position + 1);
	}
	regs[layout->in_sample[layout->frame_pointer]] = image[AT_FRAME_POINTER];
	regs[layout->in_sample[layout->stack_pointer]] =
		change->chain[0] + AT_STACK * sizeof(*image);
	/* Within the call, where the stack is as it was before. */
	regs[layout->in_sample[layout->count - 1]] = image[AT_RETURN] - 1;
	event.type = EVENT_FAULT;
	event.sample =
		(struct sample){ .regs = regs,
				 .reg_count = layout->count,
				 .stack = image + AT_STACK,
				 .stack_size = (uint32_t)((end - AT_STACK) * sizeof(*image)) };
	eventbuf_add(pending, &event);
	event = *allocation;
	event.object.depth = 0;
	eventbuf_add(pending, &event);
}

bool excerpt_pass_on(const struct event *resolved, struct event *next)
{
	if (resolved->type != EVENT_OBJECT || resolved->object.event != OBJECT_TOUCH ||
	    resolved->object.weight || resolved->object.address || next->type != EVENT_OBJECT)
		return false;
	next->object.chain = resolved->object.chain;
	next->object.depth = resolved->object.depth;
	return true;
}
