/* A hash map from 64-bit keys to pointers that are not NULL. A zeroed map is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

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

void *intmap_get(const struct intmap *map, uint64_t key);
void intmap_put(struct intmap *map, uint64_t key, void *value);
/* Returns the value that was there, or NULL. */
void *intmap_remove(struct intmap *map, uint64_t key);
/* Empties the map, handing each value to `release` unless that is NULL. */
void intmap_clear(struct intmap *map, void (*release)(void *));

/* For maps whose values are positions in an array. An absent key gives SIZE_MAX. */
size_t intmap_get_index(const struct intmap *map, uint64_t key);
void intmap_put_index(struct intmap *map, uint64_t key, size_t index);

/* The first value at or after slot *at, which then moves past it. */
void *intmap_next(const struct intmap *map, size_t *at);

/* The map must not gain or lose keys inside the loop. `item` is declared by the caller. */
#define intmap_each(item, map) for (size_t item##_at = 0; ((item) = intmap_next(map, &item##_at));)
