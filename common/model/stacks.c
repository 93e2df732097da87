#include "common/model/stacks.h"

/* The kernel's context markers are the highest 4095 values. */
#define FIRST_MARKER ((uint64_t)-4095)

void stacks_reset(struct stacks *stacks)
{
	stacks->list.count = stacks->frames.count = 0;
	intmap_clear(&stacks->by_hash, NULL);
	vec_add(&stacks->list, (struct stack){ 0 });
}

void stacks_free(struct stacks *stacks)
{
	vec_free(&stacks->list);
	vec_free(&stacks->frames);
	intmap_clear(&stacks->by_hash, NULL);
}

/* Makes a stack of the frames from `first` on. */
static uint32_t enrol(struct stacks *stacks, uint64_t hash, size_t first)
{
	intmap_put_index(&stacks->by_hash, hash, stacks->list.count);
	vec_add(&stacks->list,
		(struct stack){ hash, (uint32_t)first, (uint32_t)(stacks->frames.count - first) });
	return (uint32_t)stacks->list.count - 1;
}

/*
 * The chain starts where the interrupt landed, which can be some way past the sampled
 * instruction, and even on the other side of a system call. So the sampled instruction takes the
 * place of the first entry of its own mode.
 */
static void add_callers(struct stacks *stacks, const struct process *process,
			const struct areas *areas, const struct sample *sample)
{
	const bool in_kernel = address_is_kernel(sample->ip);
	bool met[2] = { false, false };

	for (size_t i = 0; i < sample->depth; i++) {
		const uint64_t entry = sample->chain[i];
		const bool kernel = address_is_kernel(entry), first = !met[kernel];
		struct frame frame = { entry - !first, 0 };

		/* The kernel's part comes first, so this one is garbage from the user's stack. */
		if (kernel && met[false])
			break;
		if (entry >= FIRST_MARKER)
			continue;
		met[kernel] = true;
		if (kernel == in_kernel ? first : kernel)
			continue;
		frame.area = space_find(&process->space, frame.address);
		/* Without frame pointers the kernel follows whatever the register holds. */
		if (!kernel && !areas_get(areas, frame.area)->mapping.executable)
			break;
		vec_add(&stacks->frames, frame);
	}
}

uint32_t stacks_of_sample(struct stacks *stacks, const struct areas *areas,
			  const struct process *process, const struct sample *sample)
{
	const size_t first = stacks->frames.count;
	uint64_t hash = hash_mix(hash_mix(0, process->task.serial), sample->ip);
	size_t id;

	if (!sample->ip)
		return STACK_NONE;
	for (size_t i = 0; i < sample->depth; i++)
		hash = hash_mix(hash, sample->chain[i]);
	hash = hash_mix(hash, process->space.code_version);
	id = intmap_get_index(&stacks->by_hash, hash);
	if (id != SIZE_MAX)
		return (uint32_t)id;
	vec_add(&stacks->frames,
		(struct frame){ sample->ip, space_find(&process->space, sample->ip) });
	add_callers(stacks, process, areas, sample);
	return enrol(stacks, hash, first);
}

uint32_t stacks_add(struct stacks *stacks, uint64_t hash, const struct frame *frames,
		    uint32_t depth)
{
	const size_t first = stacks->frames.count, found = intmap_get_index(&stacks->by_hash, hash);

	if (found != SIZE_MAX)
		return (uint32_t)found;
	for (uint32_t i = 0; i < depth; i++)
		vec_add(&stacks->frames, frames[i]);
	return enrol(stacks, hash, first);
}

uint32_t stacks_adopt(struct stacks *stacks, const struct stacks *other, uint32_t id, bool whole)
{
	const struct stack *stack = &other->list.items[id];
	const struct frame *frames;

	if (id == STACK_NONE)
		return STACK_NONE;
	frames = &other->frames.items[stack->first];
	if (whole)
		return stacks_add(stacks, stack->hash, frames, stack->depth);
	return stacks_add(stacks, hash_mix(hash_mix(1, frames->area), frames->address), frames, 1);
}
