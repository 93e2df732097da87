/* Many small allocations that are freed together. A zeroed arena is empty. */
#pragma once

#include "common/util/alloc.h"

struct arena_block {
	char *data;
	size_t size;
};

struct arena {
	VEC(struct arena_block) blocks;
	size_t block, used; /* Where the next allocation goes. */
	size_t total;	    /* Bytes handed out. */
};

/* Aligned to 8 bytes, and not zeroed. */
void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));
void *arena_zeroed(struct arena *arena, size_t size) __attribute__((returns_nonnull));
void *arena_copy(struct arena *arena, const void *data, size_t size);
/* NULL for NULL. */
char *arena_text(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF(2, 3);
/* Forgets the allocations and keeps the memory. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);
