#include "common/util/intmap.h"

uint64_t hash_text(uint64_t hash, const char *text)
{
	for (; *text; text++)
		hash = hash_mix(hash, (unsigned char)*text);
	return hash;
}

uint64_t hash_words(uint64_t hash, const uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		hash = hash_mix(hash, words[i]);
	return hash;
}

static size_t home(const struct intmap *map, uint64_t key)
{
	return hash_mix(0, key) & (map->capacity - 1);
}

static struct intmap_slot *find(const struct intmap *map, uint64_t key)
{
	size_t at = home(map, key);

	while (map->slots[at].value && map->slots[at].key != key)
		at = (at + 1) & (map->capacity - 1);
	return &map->slots[at];
}

void *intmap_get(const struct intmap *map, uint64_t key)
{
	return map->count ? find(map, key)->value : NULL;
}

static void grow(struct intmap *map)
{
	struct intmap old = *map;

	map->capacity = old.capacity ? old.capacity * 2 : 4;
	map->slots = xcalloc(map->capacity, sizeof(*map->slots));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].value)
			*find(map, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

void intmap_put(struct intmap *map, uint64_t key, void *value)
{
	struct intmap_slot *slot;

	if (map->count * 2 >= map->capacity)
		grow(map);
	slot = find(map, key);
	map->count += !slot->value;
	*slot = (struct intmap_slot){ key, value };
}

void *intmap_obtain(struct intmap *map, uint64_t key, size_t size, struct arena *arena)
{
	void *value = intmap_get(map, key);

	if (!value) {
		value = arena ? arena_zeroed(arena, size) : xcalloc(1, size);
		intmap_put(map, key, value);
	}
	return value;
}

bool intmap_add(struct intmap *map, uint64_t key)
{
	const size_t count = map->count;

	intmap_put(map, key, map);
	return map->count > count;
}

void *intmap_remove(struct intmap *map, uint64_t key)
{
	const size_t mask = map->capacity - 1;
	void *value = intmap_get(map, key);
	size_t hole;

	if (!value)
		return NULL;

	/* Move back each later entry whose search would now stop at the hole. */
	hole = (size_t)(find(map, key) - map->slots);
	for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
		if (((at - home(map, map->slots[at].key)) & mask) >= ((at - hole) & mask)) {
			map->slots[hole] = map->slots[at];
			hole = at;
		}
	}
	map->slots[hole].value = NULL;
	map->count--;
	return value;
}

void intmap_clear(struct intmap *map, void (*release)(void *))
{
	for (size_t i = 0; release && i < map->capacity; i++)
		if (map->slots[i].value)
			release(map->slots[i].value);
	free(map->slots);
	*map = (struct intmap){ 0 };
}

size_t intmap_get_index(const struct intmap *map, uint64_t key)
{
	return (uintptr_t)intmap_get(map, key) - 1;
}

void intmap_put_index(struct intmap *map, uint64_t key, size_t index)
{
	intmap_put(map, key, (void *)(uintptr_t)(index + 1));
}

struct intmap_walk intmap_begin_walk(const struct intmap *map)
{
	return (struct intmap_walk){ { xmemdup(map->slots, map->capacity * sizeof(*map->slots)),
				       map->count, map->capacity } };
}

void *intmap_next(const struct intmap *map, size_t *at)
{
	while (*at < map->capacity) {
		void *value = map->slots[(*at)++].value;

		if (value)
			return value;
	}
	return NULL;
}
