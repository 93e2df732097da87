/*
 * The library that --objects preloads. Each function here passes its call on to the next
 * definition, which is that of the program's own allocator, and notes the result.
 */
#include "preload/pages.h"

#include <link.h>
#include <stdarg.h>
#include <sys/param.h>

/* In the word before a block of the C library: it has a mapping of its own, of this size. */
#define CHUNK_IS_MAPPED 2
#define CHUNK_SIZE_MASK (~(size_t)7)
#define SMALLEST_PAGE ((uintptr_t)4096)

/* The allocator's code. What that maps is not an object, but room for many. */
static _Atomic uintptr_t allocator_start, allocator_end;

static bool is_allocators(uintptr_t code)
{
	return code >= allocator_start && code < allocator_end;
}

/*
 * The C library's allocator maps, moves and unmaps memory without going through the hooks. Returns
 * the size of the block if it has a mapping of its own, or else 0.
 */
static size_t mapped_size(const void *block)
{
	size_t word;

	if (!block || !is_allocators((uintptr_t)next_functions.next_sbrk))
		return 0;
	word = ((const size_t *)block)[-1];
	return word & CHUNK_IS_MAPPED ? word & CHUNK_SIZE_MASK : 0;
}

/* It takes no system call once that allocator has used it. */
static const char *program_break(void)
{
	return is_allocators((uintptr_t)next_functions.next_sbrk) ? next_functions.next_sbrk(0)
								  : NULL;
}

static const char *page_of(const void *block)
{
	return (const char *)((uintptr_t)block & -SMALLEST_PAGE);
}

__attribute__((noinline)) static void *malloc_and_note(size_t size)
{
	__typeof__(malloc) *const next = NEXT(malloc);

	return next ? allocated(next(size), size) : NULL;
}

/*
 * Most calls of malloc() and free() jump straight on, with no frame. Each instruction here counts,
 * since it leaves the CPU less room to overlap the program's cache misses.
 */
EXPORTED void *malloc(size_t size)
{
	__typeof__(malloc) *const next = next_functions.next_malloc;

	if (__builtin_expect(!next || size >= LEAST_BLOCK || report_countdown < (int64_t)size, 0))
		return malloc_and_note(size);
	report_countdown -= (int64_t)size;
	return next(size);
}

EXPORTED void *calloc(size_t count, size_t size)
{
	__typeof__(calloc) *const next = NEXT(calloc);

	return next ? allocated(next(count, size), count * size) : NULL;
}

__attribute__((noinline)) static void note_and_free(void *block)
{
	__typeof__(free) *const next = NEXT(free);
	const size_t mapped = mapped_size(block);
	const char *const old_break = program_break(), *new_break;

	releasing(block);
	if (!next)
		return;
	if (mapped)
		report_pages(JOURNAL_DISCARD, page_of(block), mapped, NULL);
	next(block);
	new_break = program_break();
	if (new_break < old_break)
		report_pages(JOURNAL_DISCARD, new_break, (size_t)(old_break - new_break), NULL);
}

EXPORTED void free(void *block)
{
	__typeof__(free) *const next = next_functions.next_free;

	(__builtin_expect(!next || may_be_reported(block), 0) ? note_and_free : next)(block);
}

/* If it fails, the block lives on without its name. reallocarray() comes here too. */
EXPORTED void *realloc(void *block, size_t size)
{
	__typeof__(realloc) *const next = NEXT(realloc);
	const size_t mapped = mapped_size(block);
	const char *const old = page_of(block);

	releasing(block);
	if (!next)
		return NULL;
	block = next(block, size);
	if (mapped && mapped_size(block))
		report_move(old, page_of(block), MIN(mapped, mapped_size(block)));
	return allocated(block, size);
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

static void note_mapping(void *start, size_t size, const uintptr_t *frame)
{
	if (start != MAP_FAILED && allocator_end && !is_allocators(frame[1]))
		report_pages(JOURNAL_MAPPING, start, size, frame);
}

EXPORTED void *mmap(void *hint, size_t size, int protection, int flags, int fd, off_t offset)
{
	void *start = NEXT(mmap)(hint, size, protection, flags, fd, offset);

	note_mapping(start, size, __builtin_frame_address(0));
	pages_note_mapping(start, size, protection, flags, __builtin_frame_address(0));
	return start;
}

EXPORTED __typeof__(mmap64) mmap64 __attribute__((alias("mmap")));

EXPORTED int munmap(void *start, size_t size)
{
	report_pages(JOURNAL_UNMAP, start, size, NULL);
	return NEXT(munmap)(start, size);
}

EXPORTED void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
	va_list rest;
	void *start;

	va_start(rest, flags);
	start = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(rest, void *) : NULL;
	va_end(rest);
	start = NEXT(mremap)(old, old_size, size, flags, start);
	if (start == MAP_FAILED)
		return start;
	if (size < old_size)
		report_pages(JOURNAL_UNMAP, (char *)old + size, old_size - size, NULL);
	if (start == old) {
		note_mapping((char *)old + old_size, size - MIN(old_size, size),
			     __builtin_frame_address(0));
		return start;
	}
	note_mapping(start, size, __builtin_frame_address(0));
	report_move(old, start, MIN(old_size, size));
	report_pages(JOURNAL_UNMAP, old, old_size, NULL);
	return start;
}

__attribute__((constructor)) static void find_allocator(void)
{
	dl_iterate_phdr(note_allocator, (void *)NEXT(malloc));
}
