#include "preload/report.h"

#include "preload/pages.h"
#include "preload/writer.h"

#include <sys/param.h>

#define BUCKET_SLOTS 8
#define SLOTS (BUCKET_SLOTS << BUCKET_BITS)
/* From this size, every block is reported. */
#define SURE_BLOCK (256 << 10)
/* A report takes numatop some microseconds, so a thread may make one of each kind in this time. */
#define REPORT_EVERY_NS INT64_C(250000)
/* Blocks that it may report in a row. */
#define BURST 4096
/* So many of a process's first allocations count as blocks, however small. */
#define FIRST_OBJECTS 1024
#define LEAST_INTERVAL 4096
#define MOST_INTERVAL (INT64_C(1) << 26)
/* The least interval doubles for each so many live reports, so that the slots last. */
#define SLOTS_PER_DOUBLING (SLOTS / 16)

/* The addresses of the reported blocks. */
struct reported {
	void *_Atomic slots[1 << BUCKET_BITS][BUCKET_SLOTS];
};

_Static_assert(sizeof(struct reported) == JOURNAL_TABLE_BYTES, "it fills its part of the file");

THREAD_LOCAL int64_t report_countdown;
_Atomic uint8_t report_counts[1 << BUCKET_BITS];
atomic_uint report_releases;

static THREAD_LOCAL struct {
	int64_t interval; /* Bytes between two samples, on average. */
	int64_t sampled_at, paid_until;
	uint64_t random;
	bool busy; /* A signal handler may come here again. */
} thread;

static atomic_uint live, first_objects;

/* Returns false if there is no room, and then its free could not be reported. */
static bool remember(struct reported *table, void *block)
{
	const size_t bucket = report_bucket(block);

	for (int i = 0; i < BUCKET_SLOTS; i++)
		if (table->slots[bucket][i] == block)
			return true;
	for (int i = 0; i < BUCKET_SLOTS; i++) {
		void *vacant = NULL;

		if (atomic_compare_exchange_strong(&table->slots[bucket][i], &vacant, block)) {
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
	struct reported *table = block ? writer_begin() : NULL;

	if (!table)
		return;
	for (int i = 0; i < BUCKET_SLOTS; i++) {
		if (atomic_load_explicit(&table->slots[bucket][i], memory_order_relaxed) != block)
			continue;
		table->slots[bucket][i] = NULL;
		report_counts[bucket]--;
		live--;
		writer_add(JOURNAL_FREE, block, 0, 0, NULL);
		break;
	}
	writer_end();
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

void report_allocation(void *block, size_t size, const uintptr_t *frame)
{
	struct reported *table = block && !thread.busy ? writer_begin() : NULL;
	int64_t now;

	if (!table) {
		report_countdown = MAX(report_countdown, LEAST_INTERVAL);
		return;
	}
	thread.busy = true;
	now = writer_now_ns();
	if (size >= SURE_BLOCK || (first_objects < FIRST_OBJECTS && ++first_objects) ||
	    (size >= LEAST_BLOCK && can_afford_block(now))) {
		if (size && remember(table, block))
			writer_add(JOURNAL_BLOCK, block, size, 0, frame);
		if (pages_come_filled())
			writer_add(JOURNAL_POPULATE, block, size, 0, frame);
	} else if (size < LEAST_BLOCK || (report_countdown -= (int64_t)size) < 0) {
		const int64_t weight = take_sample(now);

		if (size && remember(table, block))
			writer_add(JOURNAL_SMALL, block, size, weight, frame);
	}
	thread.busy = false;
	writer_end();
}

void report_pages(enum journal_kind kind, const void *start, size_t size, const uintptr_t *frame)
{
	if (!writer_begin())
		return;
	if (kind == JOURNAL_UNMAP || kind == JOURNAL_DISCARD)
		report_releases++;
	writer_add(kind, start, size, 0, frame);
	writer_end();
}

void report_move(const void *from, const void *to, size_t size)
{
	if (from == to || !writer_begin())
		return;
	writer_add_move(from, to, size);
	writer_end();
}
