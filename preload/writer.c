#include "preload/writer.h"

#include "preload/next.h"
#include "preload/stack.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>

/* For other threads to finish their entries. */
#define LEAVE_TIMEOUT_NS 500000000

static struct handover handover;
static bool handed_over;
static atomic_bool confined;
static __typeof__(clock_gettime) *read_clock;
static struct journal *_Atomic journal;
static void *table;

/*
 * The kernel zeroes this page in a child. So a child that was made without fork(), and has no way
 * to learn its pid, keeps quiet and does not report under its parent's.
 */
static struct {
	_Alignas(4096) atomic_int pid;
	atomic_int writers;
} process;

const struct handover *writer_handover(void)
{
	return handed_over ? &handover : NULL;
}

bool writer_is_confined(void)
{
	return confined;
}

void writer_confine(void)
{
	confined = true;
}

/* The exact clock is a system call on some machines, and strict seccomp turns the TSC off. */
int64_t writer_now_ns(void)
{
	struct timespec now;

	read_clock(confined ? CLOCK_MONOTONIC_COARSE : CLOCK_MONOTONIC, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

void *writer_begin(void)
{
	process.writers++;
	if (process.pid)
		return table;
	process.writers--;
	return NULL;
}

void writer_end(void)
{
	process.writers--;
}

static void add_excerpt(struct journal_report *report, const uintptr_t *frame)
{
	const size_t positions = (size_t)(stack_readable_end(frame) - frame);
	const uint32_t most = report->size < EXCERPT_FULL_BYTES ? EXCERPT_FEW_WORDS : EXCERPT_WORDS;
	uint64_t *const words = journal->words;
	uint32_t count = 0, written = 0;
	uint64_t first;

	for (size_t i = 0; i < positions && count < most; i++)
		count += stack_word_matters(frame[i]);
	first = atomic_fetch_add(&journal->word_head, count);
	for (size_t i = 0; i < positions && written < count; i++)
		if (stack_word_matters(frame[i]))
			words[(first + written++) % JOURNAL_WORDS] = i << EXCERPT_SHIFT | frame[i];
	report->first_word = first;
	report->word_count = written;
	report->stack = (uintptr_t)frame;
}

/*
 * The C library knows it without a system call, and tells it as part of the id of the thread's
 * clock, whose format is the kernel's.
 */
static int own_tid(void)
{
	clockid_t clock;

	return pthread_getcpuclockid(pthread_self(), &clock) == 0 ? ~(clock >> 3) : 0;
}

static void publish(struct journal_report *report)
{
	struct journal_entry *entry;
	uint64_t position;

	report->time = (uint64_t)writer_now_ns();
	position = atomic_fetch_add(&journal->head, 1);
	entry = &journal->entries[position % JOURNAL_ENTRIES];
	atomic_store(&entry->sequence, 0);
	entry->report = *report;
	atomic_store_explicit(&entry->sequence, position + 1, memory_order_release);
}

void writer_add(enum journal_kind kind, const void *start, size_t size, int64_t weight,
		const uintptr_t *frame)
{
	struct journal_report report = { 0,	      (uintptr_t)start, size,
					 process.pid, (uint32_t)weight, kind };

	if (frame)
		add_excerpt(&report, frame);
	if (kind == JOURNAL_POPULATE || kind == JOURNAL_POPULATE_ALL) {
		report.tid = own_tid();
		report.cpu = confined ? -1 : sched_getcpu();
	}
	publish(&report);
}

void writer_add_move(const void *from, const void *to, size_t size)
{
	publish(&(struct journal_report){ 0, (uintptr_t)to, size, process.pid, .kind = JOURNAL_MOVE,
					  .from = (uintptr_t)from });
}

bool writer_wants_reads(void)
{
	bool wanted;

	if (!writer_begin())
		return false;
	wanted = journal->wants_reads;
	writer_end();
	return wanted;
}

/* Also for a child that keeps quiet. */
void writer_note_absence(enum absence absence, const char *file)
{
	struct journal *mapped;

	process.writers++;
	mapped = journal;
	if (mapped)
		handover_note_absence(mapped, absence, file);
	process.writers--;
}

void writer_hold_journal(void)
{
	const int saved = errno;
	const int fd = handed_over && !confined && fcntl(handover.fd, F_GETFD) < 0
			       ? handover_open_journal(&handover)
			       : -1;

	if (fd >= 0) {
		const int held = fcntl(fd, F_DUPFD, handover.fd);

		if (held > handover.fd)
			syscall(SYS_close, (long)held);
		syscall(SYS_close, (long)fd);
	}
	errno = saved;
}

void writer_unlock(void)
{
	if (!journal)
		return;
	munlock(journal, sizeof(*journal));
	munlock(table, JOURNAL_TABLE_BYTES);
}

static bool writers_finish(void)
{
	const int64_t deadline = writer_now_ns() + LEAVE_TIMEOUT_NS;

	while (process.writers > 0)
		if (writer_now_ns() > deadline)
			return false;
	return true;
}

void writer_leave(void)
{
	struct journal *mapped;

	if (!writer_begin())
		return;
	writer_note_absence(ABSENCE_LOCKED, program_invocation_name);
	writer_add(JOURNAL_GOODBYE, NULL, 0, 0, NULL);
	process.pid = 0;
	writer_end();
	/* The second wait is for those who note an absence. */
	mapped = writers_finish() ? atomic_exchange(&journal, NULL) : NULL;
	if (mapped && writers_finish()) {
		NEXT(munmap)(mapped, sizeof(*mapped));
		NEXT(munmap)(table, JOURNAL_TABLE_BYTES);
	}
}

/* The only thread's id is the pid. */
static void learn_pid(void)
{
	if (journal)
		process.pid = own_tid();
}

static void *map_part(int fd, size_t offset, size_t size, long flags)
{
	/* syscall() reads each argument as a long. */
	void *start = (void *)syscall(SYS_mmap, NULL, size, (long)(PROT_READ | PROT_WRITE), flags,
				      (long)fd, offset);

	if (start == MAP_FAILED)
		return NULL;
	madvise(start, size, MADV_DONTDUMP);
	return start;
}

/* An inherited descriptor is kept only if the program's children will have no other way. */
static bool map_journal(void)
{
	const bool held = handover_holds_journal(&handover);
	const int opened = handover_open_journal(&handover), fd = held ? handover.fd : opened;
	struct journal *mapped = map_part(fd, 0, sizeof(*mapped), MAP_SHARED);

	table = map_part(fd, sizeof(*mapped), JOURNAL_TABLE_BYTES, MAP_PRIVATE);
	if (mapped && table && mapped->magic == JOURNAL_MAGIC)
		journal = mapped;
	if (opened >= 0)
		close(opened);
	if (opened >= 0 && held)
		close(handover.fd);
	return journal;
}

/* The library is linked so that this runs before all other constructors, even the C library's. */
__attribute__((constructor(101))) static void attach(int argc, char **argv, char **environment)
{
	const int saved = errno;

	(void)argc, (void)argv;
	if (!environ)
		environ = environment;
	stack_init();
	/* By its version, to get past a library that fakes the time or counts the calls. */
	read_clock = (__typeof__(read_clock))dlvsym(RTLD_NEXT, "clock_gettime", "GLIBC_2.17");
	handed_over = handover_accept(&handover, environment);
	if (handed_over && read_clock && madvise(&process, sizeof(process), MADV_WIPEONFORK) == 0 &&
	    pthread_atfork(NULL, NULL, learn_pid) == 0 && map_journal()) {
		learn_pid();
		writer_add(JOURNAL_HELLO, NULL, 0, 0, NULL);
	}
	errno = saved;
}
