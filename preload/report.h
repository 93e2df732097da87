/* Chooses the allocations to report, and writes them to the journal. It takes no lock. */
#pragma once

#include "preload/journal.h"
#include "preload/next.h"

/* Smaller objects are only sampled. */
#define LEAST_BLOCK 4096
#define BUCKET_BITS 15

/* Part of the hook that calls it, so that its frame is the hook's. */
#define IN_HOOK inline __attribute__((always_inline))

/* Bytes that this thread may allocate before its next sample. */
extern THREAD_LOCAL int64_t report_countdown;
/* For each bucket, how many of the reported blocks it holds. */
extern _Atomic uint8_t report_counts[1 << BUCKET_BITS] __attribute__((visibility("hidden")));
/* How often pages have been reported as given back. */
extern atomic_uint report_releases __attribute__((visibility("hidden")));

/* These leave errno as it is. `frame` is that of the hook. */
void report_allocation(void *block, size_t size, const uintptr_t *frame);
void report_release(void *block);
void report_pages(enum journal_kind kind, const void *start, size_t size, const uintptr_t *frame);
void report_move(const void *from, const void *to, size_t size);

static inline size_t report_bucket(const void *block)
{
	return (uintptr_t)block * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS);
}

/* After each allocation. */
static IN_HOOK void *allocated(void *block, size_t size)
{
	if (__builtin_expect(size >= LEAST_BLOCK || (report_countdown -= (int64_t)size) < 0, 0))
		report_allocation(block, size, __builtin_frame_address(0));
	return block;
}

static inline bool may_be_reported(const void *block)
{
	return atomic_load_explicit(&report_counts[report_bucket(block)], memory_order_relaxed);
}

/* Before each free, while no other thread can have the address. */
static inline void releasing(void *block)
{
	if (__builtin_expect(may_be_reported(block), 0))
		report_release(block);
}
