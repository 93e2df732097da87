#include "common/collect/excerpt.h"

#include "preload/journal.h"

/* Those of the caller's frame pointer, of the return address and of the caller's stack. */
enum { AT_FRAME_POINTER, AT_RETURN, AT_STACK };

void excerpt_add(struct eventbuf *pending, const struct event *allocation)
{
	const struct object_change *change = &allocation->object;
	uint64_t image[EXCERPT_POSITIONS] = { 0 };
	struct event event = *allocation;
	size_t end = AT_STACK + 1;

	for (uint32_t i = 1; i < change->depth; i++) {
		const size_t position = (change->chain[i] >> EXCERPT_SHIFT) % EXCERPT_POSITIONS;

		image[position] = change->chain[i] & ((UINT64_C(1) << EXCERPT_SHIFT) - 1);
		end = MAX(end, position + 1);
	}
	event.type = EVENT_FAULT;
	event.fault = (struct unwindable){
		.change = *change,
		/* Within the call, where the stack is as it was before. */
		.ip = image[AT_RETURN] - 1,
		.sp = change->chain[0] + AT_STACK * sizeof(*image),
		.fp = image[AT_FRAME_POINTER],
		.stack = image + AT_STACK,
		.stack_size = (uint32_t)((end - AT_STACK) * sizeof(*image)),
	};
	eventbuf_add(pending, &event);
}
