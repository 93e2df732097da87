#include "common/util/alloc.h"

#include "common/util/fatal.h"

#include <malloc.h>

/* What the tables of a full snapshot take. */
#define KEPT_BYTES (24 << 20)
/* One of those tables. Larger blocks would leave holes that nothing fills. */
#define LARGEST_KEPT (5 << 20)
/* An inventory of a few thousand processes fits. */
#define KEPT_IF_SMALL (2 << 20)

void alloc_tune(void)
{
	mallopt(M_MMAP_THRESHOLD, LARGEST_KEPT);
	mallopt(M_TRIM_THRESHOLD, KEPT_BYTES);
}

void alloc_stay_small(void)
{
	/* Each arena would stay as large as it was at its own peak. */
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_TRIM_THRESHOLD, KEPT_IF_SMALL);
}

void *xcheck(void *pointer)
{
	if (!pointer)
		fatal_exit("numatop: Out of memory.\n");
	return pointer;
}

void *xcalloc(size_t count, size_t size)
{
	return xcheck(calloc(MAX(count, 1), MAX(size, 1)));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return xcheck(reallocarray(old, MAX(count, 1), MAX(size, 1)));
}

void *xmemdup(const void *data, size_t size)
{
	void *copy = xreallocarray(NULL, size, 1);

	return size ? memcpy(copy, data, size) : copy;
}

char *xstrdup(const char *text)
{
	return text ? xcheck(strdup(text)) : NULL;
}

char *xasprintf(const char *format, ...)
{
	va_list arguments;
	char *text;
	int length;

	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return xcheck(length < 0 ? NULL : text);
}

int compare_ints(const void *a, const void *b)
{
	return COMPARE(*(const int *)a, *(const int *)b);
}

int compare_u64s(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

FILE *membuf_open(struct membuf *buffer)
{
	buffer->stream = xcheck(open_memstream(&buffer->text, &buffer->size));
	return buffer->stream;
}

char *membuf_close(struct membuf *buffer)
{
	int failed = ferror(buffer->stream);

	failed |= fclose(buffer->stream);
	return xcheck(failed ? NULL : buffer->text);
}

void free_indirect(void *address)
{
	void *pointer;

	memcpy(&pointer, address, sizeof(pointer));
	free(pointer);
}

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t size)
{
	*capacity = MAX(needed, *capacity ? *capacity * 2 : 4);
	return xreallocarray(items, *capacity, size);
}
