#include "preload/pages.h"

#include "preload/writer.h"

/* Older headers lack these. */
#define ADVICE_POPULATE_WRITE 23
#define ADVICE_DONTNEED_LOCKED 24

/* A shorter read fills less than a page of its own. */
#define LEAST_READ 4096

static atomic_bool future_is_locked;
/* What the thread's last reported read filled. */
static THREAD_LOCAL struct {
	const char *start, *end;
	unsigned int releases;
} last_read;

bool pages_come_filled(void)
{
	return future_is_locked;
}

void pages_note_mapping(void *start, size_t size, int protection, int flags, const uintptr_t *frame)
{
	if (start != MAP_FAILED && protection & PROT_WRITE &&
	    (flags & (MAP_POPULATE | MAP_LOCKED) || future_is_locked))
		report_pages(JOURNAL_POPULATE, start, size, frame);
}

void pages_note_locking(int flags, const uintptr_t *frame)
{
	future_is_locked = flags & MCL_FUTURE && !(flags & MCL_ONFAULT);
	if (flags & MCL_CURRENT && !(flags & MCL_ONFAULT))
		report_pages(JOURNAL_POPULATE_ALL, NULL, 0, frame);
}

EXPORTED int munlockall(void)
{
	future_is_locked = false;
	return NEXT(munlockall)();
}

EXPORTED int mlock(const void *start, size_t size)
{
	const int status = NEXT(mlock)(start, size);

	if (status == 0)
		report_pages(JOURNAL_POPULATE, start, size, __builtin_frame_address(0));
	return status;
}

EXPORTED int mlock2(const void *start, size_t size, unsigned int flags)
{
	const int status = NEXT(mlock2)(start, size, flags);

	if (status == 0 && !(flags & MLOCK_ONFAULT))
		report_pages(JOURNAL_POPULATE, start, size, __builtin_frame_address(0));
	return status;
}

EXPORTED int madvise(void *start, size_t size, int advice)
{
	const int status = NEXT(madvise)(start, size, advice);

	if (status == 0 && (advice == MADV_DONTNEED || advice == ADVICE_DONTNEED_LOCKED))
		report_pages(JOURNAL_DISCARD, start, size, NULL);
	if (status == 0 && advice == ADVICE_POPULATE_WRITE)
		report_pages(JOURNAL_POPULATE, start, size, __builtin_frame_address(0));
	return status;
}

/* A buffer that is filled over and over is reported once. */
static IN_HOOK void note_read(const char *start, ssize_t size)
{
	if (size < LEAST_READ || !writer_wants_reads() ||
	    (start >= last_read.start && start + size <= last_read.end &&
	     last_read.releases == report_releases))
		return;
	last_read.start = start;
	last_read.end = start + size;
	last_read.releases = report_releases;
	report_pages(JOURNAL_POPULATE, start, (size_t)size, __builtin_frame_address(0));
}

/* By other names, since the headers may define these inline. */
EXPORTED ssize_t hook_read(int fd, void *buffer, size_t size) __asm__("read");
EXPORTED ssize_t hook_pread(int fd, void *buffer, size_t size, off_t offset) __asm__("pread");
EXPORTED __typeof__(hook_pread) hook_pread64 __asm__("pread64") __attribute__((alias("pread")));
EXPORTED size_t hook_fread(void *buffer, size_t size, size_t count, FILE *file) __asm__("fread");

ssize_t hook_read(int fd, void *buffer, size_t size)
{
	const ssize_t done = NEXT(read)(fd, buffer, size);

	note_read(buffer, done);
	return done;
}

ssize_t hook_pread(int fd, void *buffer, size_t size, off_t offset)
{
	const ssize_t done = NEXT(pread)(fd, buffer, size, offset);

	note_read(buffer, done);
	return done;
}

size_t hook_fread(void *buffer, size_t size, size_t count, FILE *file)
{
	const size_t done = NEXT(fread)(buffer, size, count, file);

	note_read(buffer, (ssize_t)(done * size));
	return done;
}
