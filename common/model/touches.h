/* Which instruction touched which byte, each pair kept once, for the sharing view. */
#pragma once

#include "common/model/stacks.h"

#define CACHE_LINE_BYTES 64

struct touch {
	uint64_t address;
	uint64_t phys; /* 0 if unknown. */
	struct frame code;
	uint32_t use; /* Its id among the objects' uses. */
};

/* A zeroed table is empty. An id is a position plus one. */
struct touches {
	VEC(struct touch) list;
	struct intmap by_hash;
};

uint32_t touches_add(struct touches *touches, const struct touch *touch);
void touches_free(struct touches *touches);
