#include "common/model/traces.h"

#define TRACES_LIMIT 65536
#define FEWEST_TO_SWEEP 1024
#define LARGE_ARRAY_BYTES (1 << 20)

static struct area *area_of(struct areas *areas, const struct frame *frame)
{
	return pool_get(&areas->pool, frame->area);
}

bool traces_are_by_block(const char *module, uint64_t bytes)
{
	return bytes >= LARGE_ARRAY_BYTES && strstr(module, "/numpy/");
}

struct trace *traces_add(struct traces *traces, struct areas *areas, const struct space *space,
			 uint64_t process, const struct object_change *change)
{
	struct frame frames[OBJECT_FRAMES];
	uint64_t hash = hash_mix(0, process);
	struct trace *trace;
	uint32_t depth = 0;

	for (; depth < MIN(change->depth, OBJECT_FRAMES); depth++) {
		const uint64_t address = change->chain[depth];

		frames[depth] = (struct frame){ address, space_find(space, address) };
		if (!area_of(areas, &frames[depth])->mapping.executable)
			break;
		hash = hash_mix(hash_mix(hash, address), area_of(areas, &frames[depth])->serial);
	}
	if (depth && change->event == OBJECT_BLOCK &&
	    traces_are_by_block(area_of(areas, frames)->mapping.name, change->size))
		hash = hash_mix(hash, change->address);
	trace = intmap_get(&traces->by_hash, hash);
	if (trace || !depth || traces->by_hash.count >= TRACES_LIMIT)
		return trace;
	trace = xcalloc(1, sizeof(*trace) + depth * sizeof(*frames));
	*trace = (struct trace){ hash, process, .depth = depth };
	memcpy(trace->frames, frames, depth * sizeof(*frames));
	for (uint32_t i = 0; i < depth; i++)
		area_of(areas, &frames[i])->pins++;
	intmap_put(&traces->by_hash, hash, trace);
	return trace;
}

bool traces_want_sweep(const struct traces *traces)
{
	return traces->by_hash.count >= CLAMP(2 * traces->swept_at, FEWEST_TO_SWEEP, TRACES_LIMIT);
}

void traces_sweep(struct traces *traces, struct areas *areas)
{
	struct trace *trace;

	intmap_each_safe(trace, &traces->by_hash) {
		if (trace->marked) {
			trace->marked = false;
			continue;
		}
		for (uint32_t i = 0; i < trace->depth; i++)
			area_of(areas, &trace->frames[i])->pins--;
		free(intmap_remove(&traces->by_hash, trace->hash));
	}
	traces->swept_at = traces->by_hash.count;
	if (!traces->swept_at)
		intmap_clear(&traces->by_hash, NULL);
}
