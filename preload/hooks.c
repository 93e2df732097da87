/*
 * The library that --objects preloads. Each function here passes its call on to the next
 * definition, which is that of the program's own allocator, and notes the result.
 */
#include "preload/next.h"
#include "preload/report.h"

#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FORWARDED(each)                                                         \
	each(malloc) each(calloc) each(free) each(realloc) each(posix_memalign) \
		each(aligned_alloc) each(memalign) each(valloc)
#define DECLARE(name) __typeof__(name) *next_##name;
#define FIND(name) forward.next_##name = (__typeof__(name) *)find_next(#name);
/* NULL within dlsym(), which may ask for memory and can do without. */
#define NEXT(name) (__builtin_expect(!all_found, 0) ? find_all() : (void)0, forward.next_##name)

static struct {
	FORWARDED(DECLARE)
} forward;
static atomic_bool all_found;
static THREAD_LOCAL bool finding;
/* The allocator's code. What that maps is not an object, but room for many. */
static _Atomic uintptr_t allocator_start, allocator_end;

void *find_next(const char *name)
{
	return dlsym(RTLD_NEXT, name);
}

/*
 * All at the first call, which is before the program has a second thread. Later, dlsym() could wait
 * for the loader's lock, and would wipe out what dlerror() has to tell.
 */
static void find_all(void)
{
	if (finding)
		return;
	finding = true;
	FORWARDED(FIND)
	all_found = true;
	finding = false;
}

EXPORTED void *malloc(size_t size)
{
	__typeof__(malloc) *const next = NEXT(malloc);

	return next ? allocated(next(size), size) : NULL;
}

EXPORTED void *calloc(size_t count, size_t size)
{
	__typeof__(calloc) *const next = NEXT(calloc);

	return next ? allocated(next(count, size), count * size) : NULL;
}

EXPORTED void free(void *block)
{
	__typeof__(free) *const next = NEXT(free);

	releasing(block);
	if (next)
		next(block);
}

/* If it fails, the block lives on without its name. reallocarray() comes here too. */
EXPORTED void *realloc(void *block, size_t size)
{
	__typeof__(realloc) *const next = NEXT(realloc);

	releasing(block);
	return next ? allocated(next(block, size), size) : NULL;
}

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size)
{
	const int code = NEXT(posix_memalign)(block, alignment, size);

	if (!code)
		allocated(*block, size);
	return code;
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
	return allocated(NEXT(aligned_alloc)(alignment, size), size);
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
	return allocated(NEXT(memalign)(alignment, size), size);
}

EXPORTED void *valloc(size_t size)
{
	return allocated(NEXT(valloc)(size), size);
}

static int note_allocator(struct dl_phdr_info *module, size_t size, void *function)
{
	(void)size;
	for (int i = 0; i < module->dlpi_phnum; i++) {
		const uintptr_t start = module->dlpi_addr + module->dlpi_phdr[i].p_vaddr;

		if (module->dlpi_phdr[i].p_type == PT_LOAD &&
		    (uintptr_t)function - start < module->dlpi_phdr[i].p_memsz) {
			allocator_start = start;
			allocator_end = start + module->dlpi_phdr[i].p_memsz;
			return 1;
		}
	}
	return 0;
}

static void note_mapping(void *start, size_t size, const void *caller)
{
	if (start != MAP_FAILED && allocator_end &&
	    ((uintptr_t)caller < allocator_start || (uintptr_t)caller >= allocator_end))
		report_mapping(JOURNAL_MAPPING, start, size);
}

/*
 * An allocator maps memory while it holds its locks, where dlsym() could wait for another thread
 * for ever. So these are found at the start, and until then the kernel is asked directly.
 */
static __typeof__(mmap) *next_mmap;
static __typeof__(munmap) *next_munmap;
static __typeof__(mremap) *next_mremap;

EXPORTED void *mmap(void *hint, size_t size, int protection, int flags, int fd, off_t offset)
{
	void *start =
		next_mmap ? next_mmap(hint, size, protection, flags, fd, offset)
			  : (void *)syscall(SYS_mmap, hint, size, protection, flags, fd, offset);

	note_mapping(start, size, __builtin_return_address(0));
	return start;
}

EXPORTED __typeof__(mmap64) mmap64 __attribute__((alias("mmap")));

EXPORTED int munmap(void *start, size_t size)
{
	if (allocator_end)
		report_mapping(JOURNAL_UNMAP, start, size);
	return next_munmap ? next_munmap(start, size) : (int)syscall(SYS_munmap, start, size);
}

EXPORTED void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
	va_list rest;
	void *start;

	va_start(rest, flags);
	start = flags & MREMAP_FIXED ? va_arg(rest, void *) : NULL;
	va_end(rest);
	if (allocator_end)
		report_mapping(JOURNAL_UNMAP, old, old_size);
	start = next_mremap ? next_mremap(old, old_size, size, flags, start)
			    : (void *)syscall(SYS_mremap, old, old_size, size, flags, start);
	note_mapping(start, size, __builtin_return_address(0));
	return start;
}

__attribute__((constructor)) static void prepare(void)
{
	next_mmap = (__typeof__(mmap) *)find_next("mmap");
	next_munmap = (__typeof__(munmap) *)find_next("munmap");
	next_mremap = (__typeof__(mremap) *)find_next("mremap");
	dl_iterate_phdr(note_allocator, (void *)NEXT(malloc));
}
