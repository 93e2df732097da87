#include "common/perfdata/quota.h"

#include "common/util/alloc.h"
#include "common/util/clock.h"

#include <malloc.h>

/* Twice the window of perf's highest level of compression. A usual replay keeps under 64 MiB. */
#define LEAST_BYTES (UINT64_C(256) << 20)
#define BYTES_PER_FILE_BYTE 256
#define MOST_BYTES (UINT64_C(4) << 30)
/* These leave room for a sanitizer, or for an emulated CPU. */
#define NS_PER_SNAPSHOT (2 * NS_PER_S)
#define NS_PER_FILE_BYTE 30000
/* Measuring the heap walks its free blocks, so it gets only a small share of the time. */
#define CHECK_EVERY_NS (10 * NS_PER_MS)
#define CHECK_SHARE 20

static uint64_t heap_bytes(void)
{
	const struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}

void quota_resume(struct quota *quota)
{
	const uint64_t bytes = heap_bytes();

	/* A heap that has shrunk has lost a snapshot, which was counted when it was made. */
	quota->other_bytes += bytes - MIN(bytes, quota->paused_bytes);
	quota->other_bytes = MIN(quota->other_bytes, bytes);
	quota->other_ns += clock_read(CLOCK_PROCESS_CPUTIME_ID) - quota->paused_ns;
}

void quota_pause(struct quota *quota)
{
	quota->paused_bytes = heap_bytes();
	quota->paused_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID);
}

OUT_OF_LOOP static void check(struct quota *quota)
{
	const uint64_t read = quota->file_bytes, start = clock_read(CLOCK_THREAD_CPUTIME_ID);

	if (heap_bytes() >
	    quota->other_bytes + MIN(LEAST_BYTES + BYTES_PER_FILE_BYTE * read, MOST_BYTES))
		quota_refuse(quota,
			     "takes more memory than a replay may keep, which is 256 MiB plus "
			     "256 times the bytes that it has read, up to 4 GiB. A long "
			     "recording takes less with --interval");
	else if (clock_read(CLOCK_PROCESS_CPUTIME_ID) >
		 quota->other_ns + NS_PER_SNAPSHOT * (quota->snapshots + 1) +
			 NS_PER_FILE_BYTE * read)
		quota_refuse(quota,
			     "takes more CPU time than a replay may use, which is 2 s for each "
			     "interval shown plus 30 s for each megabyte that it has read");
	quota->check_at =
		clock_read(CLOCK_MONOTONIC_COARSE) +
		MAX(CHECK_EVERY_NS, CHECK_SHARE * (clock_read(CLOCK_THREAD_CPUTIME_ID) - start));
}

bool quota_holds(struct quota *quota)
{
	if (clock_read(CLOCK_MONOTONIC_COARSE) >= quota->check_at)
		check(quota);
	return !quota->refusal;
}

void quota_refuse(struct quota *quota, const char *refusal)
{
	if (!quota->refusal)
		quota->refusal = refusal;
}
