/* Objects that cells refer to by number. A freed number is given out again. */
#pragma once

#include "common/util/alloc.h"

struct pool {
	VEC(void *) objects; /* NULL where a number is free. */
	VEC(uint32_t) vacant;
};

static inline uint32_t pool_add(struct pool *pool, void *object)
{
	uint32_t id;

	if (!pool->vacant.count) {
		vec_add(&pool->objects, object);
		return (uint32_t)pool->objects.count - 1;
	}
	id = pool->vacant.items[--pool->vacant.count];
	pool->objects.items[id] = object;
	return id;
}

static inline void *pool_get(const struct pool *pool, size_t id)
{
	return pool->objects.items[id];
}

/* Frees the object too. */
static inline void pool_drop(struct pool *pool, uint32_t id)
{
	free(pool->objects.items[id]);
	pool->objects.items[id] = NULL;
	vec_add(&pool->vacant, id);
}

static inline void pool_free(struct pool *pool)
{
	vec_each(object, &pool->objects)
		free(*object);
	vec_free(&pool->objects);
	vec_free(&pool->vacant);
}
