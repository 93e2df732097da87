/* Finding the definition that a hook hides. */
#pragma once

#include <malloc.h>
#include <pthread.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* The allocator comes last, so that dlsym() does not start it. */
/* clang-format off */
#define FORWARDED(each)                                                                     \
	each(syscall) each(mmap) each(munmap) each(mremap) each(mprotect) each(mlockall)    \
	each(prctl) each(setuid) each(setreuid) each(setresuid) each(pthread_create)        \
	each(execve) each(execvpe) each(posix_spawn) each(posix_spawnp) each(system)        \
	each(mlock) each(mlock2) each(munlockall) each(madvise) each(read) each(pread)      \
	each(fread) each(sbrk)                                                              \
	each(popen) each(posix_memalign) each(aligned_alloc) each(memalign) each(valloc)    \
	each(realloc) each(free) each(malloc) each(calloc)
/* clang-format on */
#define DECLARE_NEXT(name) __typeof__(name) *next_##name;

struct next_functions {
	FORWARDED(DECLARE_NEXT)
};

extern struct next_functions next_functions __attribute__((visibility("hidden")));

/* NULL within dlsym(), which may ask for memory and can do without. */
#define NEXT(name) (next_functions.next_##name ?: (find_all_next(), next_functions.next_##name))

void find_all_next(void);
/* NULL if there is none. Only for while the program starts. */
void *find_next(const char *name);
