/*
 * The operators new and delete, by their mangled names. Those of the C++ library come to malloc()
 * and free(), which note the block. Those of jemalloc and tcmalloc do not. To hook them would also
 * hide a plug-in's own, so this file is only in the library for programs with such an allocator.
 */
#include "preload/next.h"
#include "preload/report.h"

#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>

/* Each operator has one to three arguments, all in registers, so one type serves for all. */
typedef void *operator_function(uintptr_t first, uintptr_t second, uintptr_t third);

enum operator_route {
	ROUTE_UNKNOWN,
	ROUTE_ALLOCATOR,
	ROUTE_LIBRARY,
	ROUTE_NONE, /* The C++ library came with a plug-in, and is not in the global scope. */
};

struct next_operator {
	const char *name;
	bool aligned, throws;
	operator_function *_Atomic function;
	_Atomic enum operator_route route;
};

static enum operator_route find_route(struct next_operator *next)
{
	void *function = find_next(next->name);
	Dl_info its, allocator;

	next->function = (operator_function *)function;
	if (!function) {
		dlerror();
		next->route = ROUTE_NONE;
	} else if (dladdr(function, &its) && dladdr(find_next("malloc"), &allocator) &&
		   its.dli_fbase == allocator.dli_fbase) {
		next->route = ROUTE_ALLOCATOR;
	} else {
		next->route = ROUTE_LIBRARY;
	}
	return next->route;
}

/* Only the C++ library can run the new-handler, and throw. */
static void *fail(const struct next_operator *next, uintptr_t size, uintptr_t alignment)
{
	static const char *const libraries[] = { "libstdc++.so.6", "libc++.so.1" };

	for (size_t i = 0; next->throws && i < sizeof(libraries) / sizeof(*libraries); i++) {
		void *library = dlopen(libraries[i], RTLD_LAZY | RTLD_NOLOAD);
		void *function = library ? dlsym(library, next->name) : NULL;

		if (function)
			return ((operator_function *)function)(size, alignment, 0);
	}
	if (next->throws)
		abort();
	return NULL;
}

static IN_HOOK void *forward_new(struct next_operator *next, uintptr_t size, uintptr_t second,
				 uintptr_t third)
{
	const enum operator_route route = next->route ? next->route : find_route(next);
	void *block;

	if (route == ROUTE_LIBRARY)
		return next->function(size, second, third);
	if (route == ROUTE_ALLOCATOR)
		return allocated(next->function(size, second, third), size);
	block = next->aligned ? memalign(second, size + !size) : malloc(size + !size);
	return block ? block : fail(next, size, second);
}

static inline void forward_delete(struct next_operator *next, void *block, uintptr_t second,
				  uintptr_t third)
{
	const enum operator_route route = next->route ? next->route : find_route(next);

	if (route == ROUTE_ALLOCATOR)
		releasing(block);
	if (route == ROUTE_NONE)
		free(block);
	else
		next->function((uintptr_t)block, second, third);
}

#define NEXT_OPERATOR(symbol, ...)                                           \
	static struct next_operator next##symbol = { #symbol, __VA_ARGS__ }; \
	__attribute__((constructor)) static void find##symbol(void)          \
	{                                                                    \
		find_route(&next##symbol);                                   \
	}
#define NEW(symbol, ...)                                                     \
	NEXT_OPERATOR(symbol, __VA_ARGS__)                                   \
	EXPORTED void *new##symbol(uintptr_t size, uintptr_t second,         \
				   uintptr_t third) __asm__(#symbol);        \
	void *new##symbol(uintptr_t size, uintptr_t second, uintptr_t third) \
	{                                                                    \
		return forward_new(&next##symbol, size, second, third);      \
	}
#define DELETE(symbol)                                                      \
	NEXT_OPERATOR(symbol, .throws = false)                              \
	EXPORTED void delete##symbol(void *block, uintptr_t second,         \
				     uintptr_t third) __asm__(#symbol);     \
	void delete##symbol(void *block, uintptr_t second, uintptr_t third) \
	{                                                                   \
		forward_delete(&next##symbol, block, second, third);        \
	}

/* clang-format off */
/* Each comes in a form for arrays too. */
#define NEWS(rest, ...) NEW(_Znw##rest, __VA_ARGS__) NEW(_Zna##rest, __VA_ARGS__)
#define DELETES(rest) DELETE(_Zdl##rest) DELETE(_Zda##rest)

NEWS(m, .throws = true)
NEWS(mRKSt9nothrow_t, .throws = false)
NEWS(mSt11align_val_t, .aligned = true, .throws = true)
NEWS(mSt11align_val_tRKSt9nothrow_t, .aligned = true)
DELETES(Pv)
DELETES(Pvm)
DELETES(PvRKSt9nothrow_t)
DELETES(PvSt11align_val_t)
DELETES(PvmSt11align_val_t)
DELETES(PvSt11align_val_tRKSt9nothrow_t)
/* clang-format on */
