#include "common/collect/journal.h"

#include "common/collect/preloading.h"
#include "common/util/clock.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* A writer that has taken this long over an entry was stopped or killed in the middle of it. */
#define PATIENCE_NS (200 * NS_PER_MS)
/* Out of the way of the low numbers that shells and daemons use. */
#define INHERITED_FD 200

/* Sealed, since a writer that made it shorter would kill us with SIGBUS. Returns -1 on failure. */
static int make_file(void)
{
	const int fd = memfd_create(JOURNAL_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	const int high = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, INHERITED_FD);

	if (fd < 0 || ftruncate(fd, JOURNAL_FILE_BYTES) ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		return -1;
	if (high < 0)
		return fd;
	close(fd);
	return high;
}

int journal_open(struct journal_reader *reader, char *const *argv, struct error *error)
{
	AUTO_FREE char *folder = NULL, *variable = NULL;
	const int status = preloading_find_folder(&folder, error);
	struct journal *journal = MAP_FAILED;
	struct stat file;
	int fd;

	if (status)
		return status;
	fd = make_file();
	if (fd >= 0 && fstat(fd, &file) == 0)
		journal = mmap(NULL, sizeof(*journal), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (journal == MAP_FAILED)
		return error_set(error, errno, "Cannot make the shared memory for --objects. %m.");
	journal->magic = JOURNAL_MAGIC;
	reader->journal = journal;
	reader->command = argv[0];
	variable = xasprintf(HANDOVER_VARIABLE "%d:%ju:%d:%s", fd, (uintmax_t)file.st_ino, getpid(),
			     folder);
	if (!handover_init(&reader->handover, variable))
		return error_set(error, ENOENT, "--objects cannot find numatop's dynamic loader.");
	return 0;
}

void journal_ask_for_reads(struct journal_reader *reader)
{
	reader->journal->wants_reads = true;
}

void journal_close(struct journal_reader *reader)
{
	if (reader->journal) {
		preloading_warn(&reader->journal->absences);
		munmap(reader->journal, sizeof(*reader->journal));
		close(reader->handover.fd);
	}
	eventbuf_free(&reader->events);
	*reader = (struct journal_reader){ 0 };
}

void journal_bequeath(const struct journal_reader *reader)
{
	const struct handover *handover = &reader->handover;
	const struct fitness fitness = handover_judge(handover, reader->command, true, environ);

	handover_note_absence(reader->journal, fitness.absence, reader->command);
	if (fitness.absence)
		return;
	fcntl(handover->fd, F_SETFD, 0);
	environ = handover_extend(handover, fitness, environ,
				  xcalloc(1, handover_room(handover, environ)));
}

/* Returns its length with the address in front, or 0 if there is none or it has been overwritten.
 */
static uint32_t copy_excerpt(const struct journal *journal, const struct journal_report *report,
			     uint64_t excerpt[1 + EXCERPT_WORDS])
{
	const uint32_t count = MIN(report->word_count, EXCERPT_WORDS);

	excerpt[0] = report->stack;
	for (uint32_t i = 0; i < count; i++)
		excerpt[1 + i] = journal->words[(report->first_word + i) % JOURNAL_WORDS];
	atomic_signal_fence(memory_order_acquire);
	return count && journal->word_head - report->first_word <= JOURNAL_WORDS ? 1 + count : 0;
}

/* Returns false if a part of it was lost. */
static bool add_report(struct journal_reader *reader, const struct journal_report *report,
		       uint64_t now)
{
	static const enum object_event events[] = {
		[JOURNAL_BLOCK] = OBJECT_BLOCK,
		[JOURNAL_SMALL] = OBJECT_SMALL,
		[JOURNAL_MAPPING] = OBJECT_MAPPING,
		[JOURNAL_UNMAP] = OBJECT_UNMAP,
		[JOURNAL_FREE] = OBJECT_FREE,
		[JOURNAL_HELLO] = OBJECT_PRELOADED,
		[JOURNAL_GOODBYE] = OBJECT_FREE,
		[JOURNAL_POPULATE] = OBJECT_POPULATE,
		[JOURNAL_POPULATE_ALL] = OBJECT_POPULATE_ALL,
		[JOURNAL_DISCARD] = OBJECT_DISCARD,
		[JOURNAL_MOVE] = OBJECT_MOVE,
	};
	uint64_t excerpt[1 + EXCERPT_WORDS];
	const uint32_t depth = copy_excerpt(reader->journal, report, excerpt);
	const uint64_t size = report->kind == JOURNAL_GOODBYE ? GUEST_ADDRESS - 1 : report->size;

	if (!report->kind || report->kind >= ARRAY_SIZE(events) || report->pid <= 0)
		return true;
	/* The order of the entries is the true one, and they are sorted by time later. */
	reader->latest = MAX(reader->latest, MIN(report->time, now));
	eventbuf_add(
		&reader->events,
		&(struct event){ reader->latest, EVENT_OBJECT, report->pid,
				 report->tid > 0 ? report->tid : report->pid,
				 report->tid > 0 ? MAX(report->cpu, NO_CPU) : NO_CPU,
				 .object = { events[report->kind],
					     report->kind == JOURNAL_SMALL ? report->weight : 0,
					     report->address, size, depth, excerpt,
					     .from = report->from } });
	return depth || !report->word_count;
}

/* Returns false if it is worth waiting for. */
static bool take_entry(struct journal_reader *reader, uint64_t drained_at, uint64_t now, bool *lost)
{
	struct journal_entry *entry = &reader->journal->entries[reader->tail % JOURNAL_ENTRIES];
	const uint64_t sequence = entry->sequence;
	struct journal_report report = entry->report;

	if (sequence <= reader->tail) {
		reader->stuck_since = reader->stuck_since ? reader->stuck_since : now;
		if (now - reader->stuck_since < PATIENCE_NS)
			return false;
	}
	if (sequence == reader->tail + 1 && entry->sequence == sequence) {
		reader->stuck_since = 0;
		if (report.time > drained_at && report.time <= now)
			return false;
		*lost |= !add_report(reader, &report, now);
	} else {
		*lost = true;
	}
	return true;
}

void journal_collect(struct journal_reader *reader, uint64_t drained_at, uint64_t now,
		     struct sequence *events)
{
	const uint64_t head = reader->journal->head;
	bool lost = head - reader->tail > JOURNAL_ENTRIES;

	eventbuf_reset(&reader->events);
	if (lost)
		reader->tail = head - JOURNAL_ENTRIES;
	while (reader->tail != head && take_entry(reader, drained_at, now, &lost))
		reader->tail++;
	if (lost)
		eventbuf_add(&reader->events, &(struct event){ reader->latest, EVENT_OBJECT,
							       .object.event = OBJECT_LOSS });
	sequence_add(events, &reader->events);
}
