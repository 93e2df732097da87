#include "common/model/cells.h"

#include "common/util/intmap.h"

_Static_assert(sizeof(struct cell_key) == 24, "keys are hashed and compared as three words");

static uint32_t *find_slot(const struct cells *cells, const struct cell_key *key)
{
	const size_t mask = cells->slot_count - 1;
	uint64_t words[3];
	size_t at;

	memcpy(words, key, sizeof(words));
	at = hash_mix(hash_mix(hash_mix(0, words[0]), words[1]), words[2]) & mask;
	while (cells->slots[at] &&
	       memcmp(&cells->list.items[cells->slots[at] - 1].key, key, sizeof(*key)) != 0)
		at = (at + 1) & mask;
	return &cells->slots[at];
}

static void grow(struct cells *cells)
{
	free(cells->slots);
	cells->slot_count = cells->slot_count ? cells->slot_count * 2 : 256;
	cells->slots = xcalloc(cells->slot_count, sizeof(*cells->slots));
	for (size_t i = 0; i < cells->list.count; i++)
		*find_slot(cells, &cells->list.items[i].key) = (uint32_t)i + 1;
}

struct cell *cells_at(struct cells *cells, const struct cell_key *key)
{
	uint32_t *slot;

	if (cells->list.count * 2 >= cells->slot_count)
		grow(cells);
	slot = find_slot(cells, key);
	if (!*slot) {
		vec_add(&cells->list, (struct cell){ .key = *key });
		*slot = (uint32_t)cells->list.count;
	}
	return &cells->list.items[*slot - 1];
}

void cells_merge(struct cells *cells, const struct cell *cell)
{
	struct cell *sum = cells_at(cells, &cell->key);

	sum->count += cell->count;
	sum->weight += cell->weight;
	sum->square += cell->square;
	sum->cycles += cell->cycles;
	sum->ns += cell->ns;
}

void cells_reset(struct cells *cells)
{
	if (cells->list.count)
		memset(cells->slots, 0, cells->slot_count * sizeof(*cells->slots));
	cells->list.count = 0;
}

void cells_free(struct cells *cells)
{
	vec_free(&cells->list);
	free(cells->slots);
	*cells = (struct cells){ 0 };
}

uint32_t cells_band(uint32_t latency)
{
	const uint32_t shift = latency < 32 ? 0 : 27 - (uint32_t)__builtin_clz(latency);

	return shift * 16 + (latency >> shift);
}
