#include "test/unit/builder.h"

#include "test/unit/unit.h"

static const struct perf_event_attr ibs_attr = {
	.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
		       PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
		       PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC |
		       PERF_SAMPLE_PHYS_ADDR,
	.sample_id_all = 1,
};

const struct record_format ibs_format = { &ibs_attr, MEASURE_MEMORY };

void build_start(union built *record, uint32_t type, uint16_t misc)
{
	memset(record, 0, sizeof(*record));
	record->header = (struct perf_event_header){ type, misc, sizeof(record->header) };
}

static void append(union built *record, const void *data, size_t size)
{
	if (record->header.size + size > sizeof(*record))
		ck_abort_msg("the record is too long");
	memcpy((char *)record + record->header.size, data, size);
	record->header.size += (uint16_t)roundup(size, 8);
}

void build_word(union built *record, uint64_t word)
{
	append(record, &word, sizeof(word));
}

void build_array(union built *record, const uint64_t *words, size_t count)
{
	append(record, words, count * sizeof(*words));
}

void build_text(union built *record, const char *text)
{
	append(record, text, strlen(text) + 1);
}

void build_ibs(union built *record, struct ibs_sample sample)
{
	build_start(record, PERF_RECORD_SAMPLE,
		    sample.kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
	build_words(record, 1, 0x401000, PAIR(sample.pid, sample.tid), sample.time, sample.addr,
		    PAIR(sample.cpu, 0), sample.period, (uint64_t)sample.depth);
	for (int frame = 0; frame < sample.depth; frame++)
		build_word(record, 0x402000 + (uint64_t)frame);
	build_words(record, sample.latency, sample.data_src, sample.phys);
}

struct ring fake_ring_new(size_t size, uint64_t position)
{
	struct ring ring = { xcalloc(1, sizeof(*ring.control)), xcalloc(1, size), size };

	ring.control->data_head = ring.control->data_tail = position;
	return ring;
}

void fake_ring_write(struct ring *ring, const union built *record)
{
	char *data = (char *)ring->data;

	for (size_t i = 0; i < record->header.size; i++)
		data[ring->control->data_head++ % ring->size] = ((const char *)record)[i];
}

void fake_ring_free(struct ring *ring)
{
	free(ring->control);
	free((char *)ring->data);
}
