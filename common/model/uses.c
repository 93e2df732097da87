#include "common/model/uses.h"

/* Past the first, a new use has no instruction and a coarse address. Past the second, nothing. */
#define DETAILED_USES 49152
#define MOST_USES 65536
#define COARSE_BYTES (UINT64_C(64) << 10)

void uses_reset(struct uses *uses)
{
	uses->list.count = uses->bytes.count = 0;
	uses->coarse = false;
	intmap_clear(&uses->by_hash, NULL);
	stacks_reset(&uses->stacks);
}

void uses_free(struct uses *uses)
{
	vec_free(&uses->list);
	vec_free(&uses->bytes);
	intmap_clear(&uses->by_hash, NULL);
	stacks_free(&uses->stacks);
}

uint32_t uses_stack(struct uses *uses, const struct extent *extent)
{
	const struct trace *trace = extent ? extent->trace : NULL;
	uint32_t stack;

	if (!trace)
		return STACK_NONE;
	stack = stacks_add(&uses->stacks, trace->hash, trace->frames, trace->depth);
	vec_extend(&uses->bytes, (size_t)stack + 1);
	uses->bytes.items[stack] = MAX(uses->bytes.items[stack], trace->live_bytes);
	return stack;
}

static uint64_t hash_of(const struct object_use *use)
{
	return HASH_WORDS(0, (uint64_t)use->allocated << 32 | use->touched, use->address,
			  use->code.address,
			  (uint64_t)use->code.area << 32 | (uint32_t)use->toucher,
			  (uint64_t)use->toucher_pid << 8 | use->gap,
			  (uint64_t)(uint16_t)use->touched_on << 24 | use->kind << 16 |
				  use->bin << 8 | use->reused << 1 | use->doubtful);
}

uint32_t uses_add(struct uses *uses, const struct object_use *use, size_t room)
{
	const uint64_t hash = hash_of(use);
	size_t at = intmap_get_index(&uses->by_hash, hash);

	if (at == SIZE_MAX) {
		at = uses->list.count;
		if (at >= room)
			return 0;
		intmap_put_index(&uses->by_hash, hash, at);
		vec_add(&uses->list, *use);
	}
	uses->list.items[at].low = MIN(uses->list.items[at].low, use->low);
	uses->list.items[at].high = MAX(uses->list.items[at].high, use->high);
	return (uint32_t)at + 1;
}

static uint32_t enrol(struct uses *uses, struct object_use *use)
{
	static const struct object_use any_other = { .touched_on = NO_NODE,
						     .bin = NO_BIN,
						     .gap = TOUCH_NO_ROOM };
	uint32_t id = uses->coarse ? 0 : uses_add(uses, use, DETAILED_USES);

	if (id)
		return id;
	use->code = (struct frame){ 0 };
	use->bin = NO_BIN;
	use->doubtful |= use->address;
	use->address = use->address ? use->address | (COARSE_BYTES - 1) : 0;
	id = uses_add(uses, use, MOST_USES);
	return id ? id : uses_add(uses, &any_other, SIZE_MAX);
}

OUT_OF_LOOP uint32_t uses_of_sample(struct uses *uses, const struct tasks *tasks,
				    const struct process *process, const struct sample *sample)
{
	const uint32_t area = space_find(&process->space, sample->addr);
	const struct mapping *mapping = &areas_get(&tasks->areas, area)->mapping;
	const struct provenance found = heap_explain(&process->heap, mapping, sample);
	const struct extent *block = found.allocation;
	struct object_use use = { uses_stack(uses, block),
				  uses_stack(uses, found.touch),
				  .code = { sample->ip, space_find(&process->space, sample->ip) },
				  .toucher = found.touch ? found.touch->tid : 0,
				  .toucher_pid = found.touch ? found.touch->pid : 0,
				  .gap = (uint8_t)found.gap,
				  .touched_on =
					  (int16_t)(found.touch ? found.touch->node : NO_NODE),
				  .kind = (uint8_t)found.kind,
				  .bin = NO_BIN };

	use.low = use.high = sample->addr;
	use.reused = block && found.touch && found.touch->time < block->time;
	if (!block && mapping->file)
		use.address = sample->addr;
	if (block)
		use.doubtful = block->time < tasks->heaps.doubted_until;
	if (block && found.kind != OBJECT_SMALL && !sample->array_start)
		use.bin = (uint8_t)((sample->addr - block->start) /
				    howmany(block->end - block->start, HEAT_BINS));
	return enrol(uses, &use);
}
