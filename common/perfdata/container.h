/*
 * The records of a perf.data in file or pipe form, decompressed. Those that describe the file go
 * to the catalog instead. Nothing in the file is trusted, and no size in it decides an allocation.
 */
#pragma once

#include "common/perf/ring.h"
#include "common/perfdata/catalog.h"
#include "common/perfdata/input.h"
#include "common/perfdata/quota.h"

#include <zstd.h>

struct container {
	struct input input;
	struct catalog catalog;
	struct quota *quota;
	uint64_t size;	    /* Where the records end; 0 for a pipe. */
	const char *damage; /* Why the records ended early, or NULL. */
	uint64_t consumed;  /* Of the last record, which has yet to be skipped. */

	/*
	 * One zstd stream runs through all compressed records, and a record can span two of them.
	 */
	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed;
	char *unpacked;
	size_t start, stop;
	bool draining;

	/* Ours have a seal: each compressed record is a whole frame, and is checked before any use.
	 */
	bool sealed, finished;
	bool has_trailer; /* It follows the last frame, and has yet to be skipped: see trailer.h. */
	unsigned int frames;
	struct ring_scratch scratch;
};

/* Takes over `fd`, even if it fails. The error says what is wrong, to follow the file's name. */
int container_open(struct container *container, int fd, int quit_fd, struct quota *quota,
		   struct error *error);
void container_close(struct container *container);
/* Aligned, and valid until the next call. NULL at the end: see `damage`, `input.error`, `quota`. */
const struct perf_event_header *container_next(struct container *container);

/*
 * For a tight loop over samples, which most records are: the bytes after the last record that are
 * in memory already. Take samples from them, and then say how many bytes that was.
 */
struct bytes container_ahead(const struct container *container);
void container_pass(struct container *container, size_t size);

/* NULL unless a whole, aligned sample comes next. */
static inline const struct perf_event_header *container_take_sample(struct bytes *ahead)
{
	const struct perf_event_header *record = (const void *)ahead->at;

	if (ahead->left < sizeof(*record) || (uintptr_t)record % 8 ||
	    record->type != PERF_RECORD_SAMPLE || record->size < sizeof(*record) ||
	    record->size > ahead->left)
		return NULL;
	bytes_take(ahead, record->size);
	return record;
}
