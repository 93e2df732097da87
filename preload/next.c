#include "preload/next.h"

#include <dlfcn.h>

#define FIND(name) next_functions.next_##name = (__typeof__(name) *)find_next(#name);

struct next_functions next_functions;

void *find_next(const char *name)
{
	return dlsym(RTLD_NEXT, name);
}

/*
 * All at the first call, which is before the program has a second thread. Later, dlsym() could wait
 * for the loader's lock, and would wipe out what dlerror() has to tell.
 */
void find_all_next(void)
{
	static atomic_flag begun = ATOMIC_FLAG_INIT;

	if (atomic_flag_test_and_set(&begun))
		return;
	FORWARDED(FIND)
}
