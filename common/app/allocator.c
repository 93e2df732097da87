/*
 * Some of the libraries crash when an allocation fails, and others carry on and drop data. These
 * stand in front of the allocator, so that their failures end the program as our own do.
 */
#include "common/util/alloc.h"

#include <dlfcn.h>
#include <stdbool.h>

/* A sanitizer has to be in front itself. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

/* Only a damaged file makes a library ask for more, and that is to cost no more than its names. */
#define MOST_HONEST_BYTES ((size_t)1 << 30)

/* Set by the first allocation, which comes before any other thread. */
static struct {
	bool asked;
	void *(*malloc)(size_t size);
	void *(*realloc)(void *old, size_t size);
	void *(*calloc)(size_t count, size_t size);
} next;

/* Returns false to a dlsym() that allocates, which copes with that. */
static bool find_next(void)
{
	if (!next.asked) {
		next.asked = true;
		next.malloc = dlsym(RTLD_NEXT, "malloc");
		next.realloc = dlsym(RTLD_NEXT, "realloc");
		next.calloc = dlsym(RTLD_NEXT, "calloc");
	}
	return next.calloc;
}

static void *checked(void *pointer, size_t count, size_t size)
{
	return pointer || !count || !size || size > MOST_HONEST_BYTES / count ? pointer
									      : xcheck(NULL);
}

void *malloc(size_t size)
{
	return find_next() ? checked(next.malloc(size), 1, size) : NULL;
}

void *calloc(size_t nmemb, size_t size)
{
	return find_next() ? checked(next.calloc(nmemb, size), nmemb, size) : NULL;
}

void *realloc(void *ptr, size_t size)
{
	return find_next() ? checked(next.realloc(ptr, size), 1, size) : NULL;
}

#endif
