#include "preload/report.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <unwind.h>

#define BUCKET_SLOTS 8
#define SLOTS (BUCKET_SLOTS << BUCKET_BITS)
/* From this size, every block is reported. */
#define SURE_BLOCK (256 << 10)
/* A report takes a few microseconds, so a thread may make one of each kind in this time. */
#define REPORT_EVERY_NS INT64_C(250000)
/* Blocks that it may report in a row. */
#define BURST 4096
/* So many of a process's first allocations count as blocks, however small. */
#define FIRST_OBJECTS 1024
#define LEAST_INTERVAL 4096
#define MOST_INTERVAL (INT64_C(1) << 26)
/* The least interval doubles for each so many live reports, so that the slots last. */
#define SLOTS_PER_DOUBLING (SLOTS / 16)

#define DEEPEST_STACK (1 << 20)

/* From the linker, and from the loader. */
extern const char own_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
extern const char own_end[] __asm__("_DYNAMIC") __attribute__((visibility("hidden")));
extern void *const first_stack_end __asm__("__libc_stack_end");

THREAD_LOCAL int64_t report_countdown;
_Atomic uint8_t report_counts[1 << BUCKET_BITS];

static THREAD_LOCAL struct {
	int64_t interval; /* Bytes between two samples, on average. */
	int64_t sampled_at, paid_until;
	uint64_t random;
	bool first; /* Of its process. */
	bool busy;  /* A signal handler, or the unwinder, may come here again. */
} thread;

static _Alignas(64) void *_Atomic slots[1 << BUCKET_BITS][BUCKET_SLOTS];
static atomic_uint live, first_objects;
static struct journal *_Atomic journal;
static atomic_flag attach_tried = ATOMIC_FLAG_INIT;

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/*
 * A coroutine's stack may end without a word to the unwinder, which would then read past it. The C
 * library puts a thread's variables just above its stack; for the first thread, the loader says
 * where that ends.
 */
static bool is_on_own_stack(void)
{
	const uintptr_t here = (uintptr_t)__builtin_frame_address(0);

	return (thread.first ? (uintptr_t)first_stack_end : (uintptr_t)&thread) - here <
	       DEEPEST_STACK;
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *pointer)
{
	struct journal_report *report = pointer;
	const uintptr_t address = _Unwind_GetIP(context);
	const bool ours = address >= (uintptr_t)own_start && address < (uintptr_t)own_end;

	if (!ours)
		report->returns[report->depth++] = address;
	return report->depth < JOURNAL_FRAMES && (ours || is_on_own_stack()) ? _URC_NO_REASON
									     : _URC_END_OF_STACK;
}

static void write_entry(enum journal_kind kind, void *start, size_t size, int64_t weight)
{
	struct journal_report report = {
		0, (uintptr_t)start, size, getpid(), (uint32_t)weight, kind
	};
	struct journal_entry *entry;
	uint64_t position;

	if (kind <= JOURNAL_MAPPING)
		_Unwind_Backtrace(add_frame, &report);
	report.time = (uint64_t)now_ns();
	position = atomic_fetch_add(&journal->head, 1);
	entry = &journal->entries[position % JOURNAL_ENTRIES];
	atomic_store(&entry->sequence, 0);
	entry->report = report;
	atomic_store_explicit(&entry->sequence, position + 1, memory_order_release);
}

static bool is_journal(const struct stat *status, unsigned long long inode)
{
	return S_ISREG(status->st_mode) && status->st_ino == inode &&
	       status->st_size == sizeof(struct journal);
}

/* Through the inherited descriptor, or through numatop's own if the program has closed that. */
static struct journal *map_journal(const char *text)
{
	char *end, path[64];
	const int inherited = (int)strtol(text, &end, 10);
	const unsigned long long inode = *end ? strtoull(end + 1, &end, 10) : 0;
	struct journal *mapped;
	struct stat status;
	int fd = inherited;

	if (fstat(fd, &status) || !is_journal(&status, inode)) {
		snprintf(path, sizeof(path), "/proc/%ld/fd/%d",
			 *end ? strtol(end + 1, NULL, 10) : 0, inherited);
		if (stat(path, &status) || !is_journal(&status, inode))
			return NULL;
		fd = open(path, O_RDWR | O_CLOEXEC);
	}
	/* syscall() reads each argument as a long. */
	mapped = (void *)syscall(SYS_mmap, NULL, sizeof(*mapped), (long)(PROT_READ | PROT_WRITE),
				 (long)MAP_SHARED, (long)fd, 0L);
	if (fd != inherited)
		close(fd);
	return mapped != MAP_FAILED && mapped->magic == JOURNAL_MAGIC ? mapped : NULL;
}

/* Other libraries' constructors allocate before ours runs, and some even before environ is set. */
__attribute__((constructor)) static void attach(void)
{
	const int saved = errno;
	const char *text;

	if (!environ || atomic_flag_test_and_set(&attach_tried))
		return;
	thread.first = true;
	text = getenv(JOURNAL_VARIABLE);
	journal = text ? map_journal(text) : NULL;
	if (journal)
		write_entry(JOURNAL_HELLO, NULL, 0, 0);
	errno = saved;
}

/* Returns whether the caller may report, and then has to clear `busy`. */
static bool enter(void)
{
	if (thread.busy)
		return false;
	thread.busy = true;
	if (!journal)
		attach();
	thread.busy = journal;
	return thread.busy;
}

/* Returns false if there is no room, and then its free could not be reported. */
static bool remember(void *block)
{
	const size_t bucket = report_bucket(block);

	for (int i = 0; i < BUCKET_SLOTS; i++)
		if (slots[bucket][i] == block)
			return true;
	for (int i = 0; i < BUCKET_SLOTS; i++) {
		void *vacant = NULL;

		if (atomic_compare_exchange_strong(&slots[bucket][i], &vacant, block)) {
			report_counts[bucket]++;
			live++;
			return true;
		}
	}
	return false;
}

void report_release(void *block)
{
	const size_t bucket = report_bucket(block);

	for (int i = 0; block && i < BUCKET_SLOTS; i++) {
		if (atomic_load_explicit(&slots[bucket][i], memory_order_relaxed) != block)
			continue;
		slots[bucket][i] = NULL;
		report_counts[bucket]--;
		live--;
		write_entry(JOURNAL_FREE, block, 0, 0);
		return;
	}
}

static bool can_afford_block(int64_t now)
{
	const int64_t paid_until = MAX(thread.paid_until, now - BURST * REPORT_EVERY_NS);

	if (paid_until > now || live > SLOTS / 4)
		return false;
	thread.paid_until = paid_until + REPORT_EVERY_NS;
	return true;
}

/* Sets the next one's distance. Returns how many bytes this one stands for. */
static int64_t take_sample(int64_t now)
{
	const int64_t weight = thread.interval, since = now - thread.sampled_at;
	const int64_t least = (int64_t)LEAST_INTERVAL << MIN(live / SLOTS_PER_DOUBLING, 16U);

	if (since < REPORT_EVERY_NS)
		thread.interval *= 2;
	else if (since > 4 * REPORT_EVERY_NS)
		thread.interval /= 2;
	thread.interval = MIN(MAX(thread.interval, least), MOST_INTERVAL);
	thread.sampled_at = now;
	/* A fixed distance could fall into step with a loop that has two sites. */
	thread.random = (thread.random + (uint64_t)now) * UINT64_C(6364136223846793005) + 1;
	report_countdown = thread.interval / 2 + (int64_t)(thread.random >> 33) % thread.interval;
	return MAX(weight, 1);
}

void report_allocation(void *block, size_t size)
{
	int64_t now;

	if (!block || !enter()) {
		report_countdown = MAX(report_countdown, LEAST_INTERVAL);
		return;
	}
	now = now_ns();
	if (size >= SURE_BLOCK || (first_objects < FIRST_OBJECTS && ++first_objects) ||
	    (size >= LEAST_BLOCK && can_afford_block(now))) {
		if (size && remember(block))
			write_entry(JOURNAL_BLOCK, block, size, 0);
	} else if (size < LEAST_BLOCK || (report_countdown -= (int64_t)size) < 0) {
		const int64_t weight = take_sample(now);

		if (size && remember(block))
			write_entry(JOURNAL_SMALL, block, size, weight);
	}
	thread.busy = false;
}

void report_mapping(enum journal_kind kind, void *start, size_t size)
{
	if (!enter())
		return;
	write_entry(kind, start, size, 0);
	thread.busy = false;
}
