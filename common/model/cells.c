#include "common/model/cells.h"

#include "common/util/intmap.h"

_Static_assert(sizeof(struct cell_key) == 24, "keys are hashed and compared as three words");

static uint32_t hash_of(const struct cell_key *key)
{
	uint64_t words[3];

	memcpy(words, key, sizeof(words));
	return (uint32_t)hash_mix(hash_mix(hash_mix(0, words[0]), words[1]), words[2]);
}

/*
 * A slot holds a cell's position plus one, and in the bits that this leaves free, those of its
 * hash. So a search need not fetch the cells that it passes. This skips to the next slot that is
 * empty or may match.
 */
static uint32_t next_candidate(const struct cells *cells, uint32_t hash, uint32_t at)
{
	const uint32_t mask = (uint32_t)cells->slot_count - 1;

	while (cells->slots[at & mask] && (cells->slots[at & mask] ^ hash) & ~mask)
		at++;
	return at & mask;
}

OUT_OF_LOOP static void make_room(struct cells *cells, size_t more)
{
	uint32_t mask;

	if ((cells->list.count + more) * 2 <= cells->slot_count)
		return;
	free(cells->slots);
	cells->slot_count = MAX(cells->slot_count * 2, (size_t)4 * CELLS_BATCH);
	cells->slots = xcalloc(cells->slot_count, sizeof(*cells->slots));
	mask = (uint32_t)cells->slot_count - 1;
	for (uint32_t i = 0; i < cells->list.count; i++) {
		const uint32_t hash = hash_of(&cells->list.items[i].key);
		uint32_t at = hash;

		while (cells->slots[at & mask])
			at++;
		cells->slots[at & mask] = (hash & ~mask) | (i + 1);
	}
}

static void merge(struct cells *cells, const struct cell *cell, uint32_t hash, uint32_t at)
{
	const uint32_t mask = (uint32_t)cells->slot_count - 1;

	for (; cells->slots[at = next_candidate(cells, hash, at)]; at++) {
		struct cell *sum = &cells->list.items[(cells->slots[at] & mask) - 1];

		if (memcmp(&sum->key, &cell->key, sizeof(sum->key)) != 0)
			continue;
		sum->count += cell->count;
		sum->weight += cell->weight;
		sum->square += cell->square;
		sum->cycles += cell->cycles;
		sum->ns += cell->ns;
		return;
	}
	vec_add(&cells->list, *cell);
	cells->slots[at] = (hash & ~mask) | (uint32_t)cells->list.count;
}

/* The tables outgrow the caches, so a batch's slots and cells are all asked for before any use. */
OUT_OF_LOOP HOT_LOOP void cells_merge(struct cells *cells, const struct cell *batch, size_t count)
{
	uint32_t hashes[CELLS_BATCH], starts[CELLS_BATCH], mask;

	make_room(cells, count);
	mask = (uint32_t)cells->slot_count - 1;
	for (size_t i = 0; i < count; i++) {
		hashes[i] = hash_of(&batch[i].key);
		__builtin_prefetch(&cells->slots[hashes[i] & mask]);
	}
	for (size_t i = 0; i < count; i++) {
		uint32_t position;

		starts[i] = next_candidate(cells, hashes[i], hashes[i]);
		position = cells->slots[starts[i]] & mask;
		if (position) {
			__builtin_prefetch(&cells->list.items[position - 1].key);
			__builtin_prefetch(&cells->list.items[position - 1].ns);
		}
	}
	for (size_t i = 0; i < count; i++)
		merge(cells, &batch[i], hashes[i], starts[i]);
}

/* In place: the list never grows past the cell that is being read. */
void cells_rekey(struct cells *cells)
{
	const size_t count = cells->list.count;

	cells_reset(cells);
	for (size_t at = 0; at < count; at += CELLS_BATCH)
		cells_merge(cells, &cells->list.items[at], MIN(count - at, CELLS_BATCH));
}

struct cell *cells_take(struct cells *cells)
{
	struct cell *taken = xreallocarray(cells->list.items, cells->list.count, sizeof(*taken));

	cells->list.capacity = cells->list.count + cells->list.count / 8;
	cells->list.items = xreallocarray(NULL, cells->list.capacity, sizeof(*taken));
	return taken;
}

void cells_reset(struct cells *cells)
{
	if (cells->slots)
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
