/* Address spaces. An area outlives its mapping for as long as cells refer to it. */
#pragma once

#include "common/model/cells.h"
#include "common/model/pool.h"

struct area {
	uint64_t serial; /* Never reused. */
	uint32_t id;
	uint32_t pins; /* While it has any, it is not freed. */
	bool unmapped;
	struct mapping mapping;
	char text[]; /* The mapping's strings. */
};

struct frame {
	uint64_t address; /* Inside the instruction: for a caller, one before the return address. */
	uint32_t area;
};

struct space {
	VEC(struct area *) areas; /* Ascending, and none overlaps another. */
	uint32_t code_version;	  /* Changes when an address may have come to hold other code. */
};

struct areas {
	struct pool pool;
	uint64_t serial;
};

void areas_init(struct areas *areas);
/* Frees the unmapped areas, except those whose id is set in `needed` (which may be NULL). */
void areas_collect(struct areas *areas, const bool *needed);

static inline const struct area *areas_get(const struct areas *areas, uint32_t id)
{
	return pool_get(&areas->pool, id);
}

void space_map(struct space *space, struct areas *areas, const struct mapping *mapping);
void space_unmap(struct space *space, struct areas *areas, uint64_t start, uint64_t end);
void space_copy(struct space *space, struct areas *areas, const struct space *parent);
void space_clear(struct space *space);
/* The id of the area that holds an address; one below AREA_FIRST if none does. */
uint32_t space_find(const struct space *space, uint64_t address);
