#include "common/collect/journal.h"

#include "common/collect/preloading.h"
#include "common/util/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* A writer that has taken this long over an entry was stopped or killed in the middle of it. */
#define PATIENCE_NS (200 * NS_PER_MS)
/* Out of the way of the low numbers that shells and daemons use. */
#define INHERITED_FD 200

_Static_assert(JOURNAL_FRAMES <= OBJECT_FRAMES, "the model keeps a whole chain");

int journal_open(struct journal_reader *reader, char *const *argv, struct error *error)
{
	const int status = preloading_find_library(argv, &reader->library, error);
	struct journal *journal = MAP_FAILED;

	if (status)
		return status;
	reader->fd = memfd_create("numatop-journal", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	/* Sealed, since a writer that made it shorter would kill us with SIGBUS. */
	if (reader->fd >= 0 && ftruncate(reader->fd, sizeof(*journal)) == 0 &&
	    fcntl(reader->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
		journal = mmap(NULL, sizeof(*journal), PROT_READ | PROT_WRITE, MAP_SHARED,
			       reader->fd, 0);
	if (journal == MAP_FAILED)
		return error_set(error, errno, "Cannot make the shared memory for --objects. %s.",
				 strerror(errno));
	journal->magic = JOURNAL_MAGIC;
	reader->journal = journal;
	if (fcntl(INHERITED_FD, F_GETFD) < 0 && dup3(reader->fd, INHERITED_FD, O_CLOEXEC) >= 0) {
		close(reader->fd);
		reader->fd = INHERITED_FD;
	}
	return 0;
}

void journal_close(struct journal_reader *reader)
{
	if (reader->journal) {
		munmap(reader->journal, sizeof(*reader->journal));
		close(reader->fd);
	}
	free(reader->library);
	eventbuf_free(&reader->events);
	*reader = (struct journal_reader){ 0 };
}

static void prepend(const char *name, const char *item)
{
	const char *rest = getenv(name);
	AUTO_FREE char *list = xasprintf("%s%s%s", item, rest ? ":" : "", rest ? rest : "");

	setenv(name, list, true);
}

void journal_bequeath(const struct journal_reader *reader)
{
	AUTO_FREE char *address = NULL;
	struct stat status;

	fstat(reader->fd, &status);
	fcntl(reader->fd, F_SETFD, 0);
	address = xasprintf("%d:%ju:%d", reader->fd, (uintmax_t)status.st_ino, getppid());
	setenv(JOURNAL_VARIABLE, address, true);
	prepend("LD_PRELOAD", reader->library);
	/* Otherwise AddressSanitizer refuses to run behind another library. */
	prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
}

static void add_report(struct journal_reader *reader, struct journal_report *report, uint64_t now)
{
	static const enum object_event events[] = {
		[JOURNAL_BLOCK] = OBJECT_BLOCK,	    [JOURNAL_SMALL] = OBJECT_SMALL,
		[JOURNAL_MAPPING] = OBJECT_MAPPING, [JOURNAL_UNMAP] = OBJECT_UNMAP,
		[JOURNAL_FREE] = OBJECT_FREE,	    [JOURNAL_HELLO] = OBJECT_PRELOADED,
	};
	const uint32_t depth = MIN(report->depth, JOURNAL_FRAMES);

	if (!report->kind || report->kind >= ARRAY_SIZE(events) || report->pid <= 0)
		return;
	for (uint32_t i = 0; i < depth; i++)
		report->returns[i]--;
	/* The order of the entries is the true one, and they are sorted by time later. */
	reader->latest = MAX(reader->latest, MIN(report->time, now));
	eventbuf_add(&reader->events,
		     &(struct event){
			     reader->latest, EVENT_OBJECT, report->pid, report->pid, NO_CPU,
			     .object = { events[report->kind],
					 report->kind == JOURNAL_SMALL ? report->weight : 0,
					 report->address, report->size, depth, report->returns } });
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
		add_report(reader, &report, now);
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
