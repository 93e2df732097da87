#include "common/perf/ring.h"

#include "common/util/alloc.h"

static uint64_t head_of(const struct ring *ring)
{
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

void ring_drain(const struct ring *ring, const struct ring_reader *reader)
{
	const uint64_t head = head_of(ring);
	uint64_t tail = ring->control->data_tail;

	while (tail < head) {
		const size_t at = tail & (ring->size - 1), before_wrap = ring->size - at;
		const struct perf_event_header *record = (const void *)(ring->data + at);
		const size_t size = record->size;

		if (size < sizeof(*record) || size % 8 || size > MIN(head - tail, ring->size)) {
			tail = head; /* There is no way to find the next record. */
			break;
		}
		if (size > before_wrap) {
			char *whole = (char *)reader->scratch->words;

			memcpy(whole, record, before_wrap);
			memcpy(whole + before_wrap, ring->data, size - before_wrap);
			record = (const void *)whole;
		}
		if (!reader->take(reader->context, record))
			break;
		tail += size;
	}
	__atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_SEQ_CST);
}

/* Rings are sized so that the largest record takes less than a quarter. */
bool ring_is_full(const struct ring *ring)
{
	return ring_unread(ring) > ring->size / 4 * 3;
}

uint64_t ring_written_since(const struct ring *ring, uint64_t position)
{
	return head_of(ring) - position;
}

uint64_t ring_unread(const struct ring *ring)
{
	return head_of(ring) - ring->control->data_tail;
}
