/* The reading side of a perf ring buffer. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ring {
	struct perf_event_mmap_page *control;
	const char *data;
	size_t size; /* Of the data: a power of two. */
};

/* Room for the largest record. */
struct ring_scratch {
	uint64_t words[8192];
};

struct ring_reader {
	/* Returns false to leave this record, and those after it, in the ring. */
	bool (*take)(void *context, const struct perf_event_header *record);
	void *context;
	struct ring_scratch *scratch;
};

/* Hands over each whole record, copying only one that wraps. */
void ring_drain(const struct ring *ring, const struct ring_reader *reader);
/* Is it so full that the kernel may have dropped records? */
bool ring_is_full(const struct ring *ring);
/* How many bytes have been written from this position on. */
uint64_t ring_written_since(const struct ring *ring, uint64_t position);
uint64_t ring_unread(const struct ring *ring);
