/* A hash map from 64-bit keys to pointers that are not NULL. A zeroed map is empty. */
#pragma once

#include "common/util/arena.h"

struct intmap_slot {
	uint64_t key;
	void *value;
};

struct intmap {
	struct intmap_slot *slots;
	size_t count, capacity;
};

static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
	__uint128_t product = (__uint128_t)(hash ^ word ^ 0x2d358dccaa6c78a5) * 0x9e3779b97f4a7c15;

	return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

uint64_t hash_text(uint64_t hash, const char *text);
uint64_t hash_words(uint64_t hash, const uint64_t *words, size_t count);
#define HASH_WORDS(hash, ...) \
	hash_words(hash, (const uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }) / 8)

void *intmap_get(const struct intmap *map, uint64_t key);
void intmap_put(struct intmap *map, uint64_t key, void *value);
/* The key's value, which is made of `size` zeros if there is none: in the arena, unless NULL. */
void *intmap_obtain(struct intmap *map, uint64_t key, size_t size, struct arena *arena);
/* For a map that is a set of keys. Returns whether this one is new. */
bool intmap_add(struct intmap *map, uint64_t key);
/* Returns the value that was there, or NULL. */
void *intmap_remove(struct intmap *map, uint64_t key);
/* Empties the map, handing each value to `release` unless that is NULL. */
void intmap_clear(struct intmap *map, void (*release)(void *));

/* The memory of a map that owns values of this size. */
static inline size_t intmap_bytes(const struct intmap *map, size_t value_size)
{
	return map->capacity * sizeof(*map->slots) + map->count * value_size;
}

/* For maps whose values are positions in an array. An absent key gives SIZE_MAX. */
size_t intmap_get_index(const struct intmap *map, uint64_t key);
void intmap_put_index(struct intmap *map, uint64_t key, size_t index);

/* The first value at or after slot *at, which then moves past it. */
void *intmap_next(const struct intmap *map, size_t *at);

/* The map must not gain or lose keys inside the loop. `item` is declared by the caller. */
#define intmap_each(item, map) for (size_t item##_at = 0; ((item) = intmap_next(map, &item##_at));)

struct intmap_walk {
	struct intmap copy;
	size_t at;
};

struct intmap_walk intmap_begin_walk(const struct intmap *map);

/* The same over a copy of the map, so that the loop may remove the item in hand. */
#define intmap_each_safe(item, map)                                       \
	for (AUTO_FREE struct intmap_walk walk_ = intmap_begin_walk(map); \
	     ((item) = intmap_next(&walk_.copy, &walk_.at));)
