#include "preload/stack.h"

#include "preload/journal.h"
#include "preload/next.h"

#include <sys/param.h>

#define SMALLEST_PAGE ((size_t)4096)
/* The kernel keeps other mappings much further than this from the first thread's stack. */
#define DEEPEST_FIRST_STACK (64 << 20)

/* From the loader. */
extern void *const first_stack_end __asm__("__libc_stack_end");

static THREAD_LOCAL struct {
	bool first;  /* Of its process. */
	bool carved; /* The program has put guard pages into this thread's stack. */
} thread;

/* No thread but the first has a smaller stack than this. */
static atomic_size_t least_stack = SIZE_MAX;

static void note_stack_size(const pthread_attr_t *attributes)
{
	size_t size = 0, least = least_stack;
	pthread_attr_t defaults;

	if (!attributes)
		pthread_attr_init(&defaults);
	pthread_attr_getstacksize(attributes ? attributes : &defaults, &size);
	while (size < least && !atomic_compare_exchange_weak(&least_stack, &least, size))
		continue;
}

void stack_init(void)
{
	thread.first = true;
	note_stack_size(NULL);
}

/* The C library puts a thread's descriptor into the last page or two of its stack. */
static uintptr_t own_stack_end(void)
{
	return thread.first ? (uintptr_t)first_stack_end : (uintptr_t)pthread_self();
}

static bool is_on_own_stack(uintptr_t address)
{
	const size_t deepest = thread.first
				       ? DEEPEST_FIRST_STACK
				       : MAX(least_stack, 2 * SMALLEST_PAGE) - 2 * SMALLEST_PAGE;

	return own_stack_end() - address < deepest;
}

/* A coroutine's stack may end with the page that holds the return address. */
const uintptr_t *stack_readable_end(const uintptr_t *frame)
{
	const uintptr_t start = (uintptr_t)frame;
	const uintptr_t end = !thread.carved && is_on_own_stack(start)
				      ? own_stack_end()
				      : roundup(start + 2 * sizeof(*frame), SMALLEST_PAGE);

	return frame + MIN((end - start) / sizeof(*frame), EXCERPT_POSITIONS);
}

EXPORTED int pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*run)(void *),
			    void *argument)
{
	note_stack_size(attributes);
	return NEXT(pthread_create)(id, attributes, run, argument);
}

/* Coroutines can have their stacks in an array on the thread's, with guard pages between them. */
EXPORTED int mprotect(void *start, size_t size, int protection)
{
	if (protection == PROT_NONE && is_on_own_stack((uintptr_t)start))
		thread.carved = true;
	return NEXT(mprotect)(start, size, protection);
}
