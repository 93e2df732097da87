#include "common/util/arena.h"

#define SMALLEST_BLOCK ((size_t)1 << 10)
#define LARGEST_BLOCK ((size_t)1 << 20)

void *arena_alloc(struct arena *arena, size_t size)
{
	size = roundup(size, 8);
	for (;; arena->block++, arena->used = 0) {
		struct arena_block *block;

		if (arena->block == arena->blocks.count) {
			size_t bytes =
				MAX(size, CLAMP(arena->total, SMALLEST_BLOCK, LARGEST_BLOCK));

			vec_add(&arena->blocks,
				(struct arena_block){ xreallocarray(NULL, bytes, 1), bytes });
		}
		block = &arena->blocks.items[arena->block];
		if (size <= block->size - arena->used) {
			arena->used += size;
			arena->total += size;
			return block->data + arena->used - size;
		}
	}
}

void *arena_zeroed(struct arena *arena, size_t size)
{
	return memset(arena_alloc(arena, size), 0, size);
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	return size ? memcpy(arena_alloc(arena, size), data, size) : NULL;
}

char *arena_text(struct arena *arena, const char *text)
{
	return text ? arena_copy(arena, text, strlen(text) + 1) : NULL;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	AUTO_FREE char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	return arena_text(arena, xcheck(text));
}

void arena_reset(struct arena *arena)
{
	arena->block = arena->used = arena->total = 0;
}

void arena_free(struct arena *arena)
{
	vec_each(block, &arena->blocks)
		free(block->data);
	vec_free(&arena->blocks);
	arena_reset(arena);
}
