/* libFuzzer: any bytes as a ring of records in any layout, and as raw IBS registers. */
#include "common/perf/eventbuf.h"
#include "common/perf/ibs.h"
#include "common/perf/record.h"
#include "common/perf/ring.h"
#include "test/fuzz/fuzz.h"

#define RING_BYTES 4096

struct record_layout {
	uint64_t sample_type, read_format, branches, user_regs, interrupt_regs;
	uint16_t tail;
	uint8_t reader, quirks;
};

struct drain {
	struct record_format format;
	struct eventbuf events;
};

/* From a copy of its own size, so that a read past its end is seen. */
static bool take(void *context, const struct perf_event_header *record)
{
	AUTO_FREE struct perf_event_header *copy = xmemdup(record, record->size);
	struct drain *drain = context;
	struct event event;

	record_identifier(copy);
	if (record_parse(&drain->format, copy, &event) > 0)
		eventbuf_add(&drain->events, &event);
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct ring_scratch scratch;
	AUTO_FREE char *bytes = xcalloc(1, RING_BYTES);
	struct perf_event_mmap_page control = { 0 };
	struct perf_event_attr attr;
	struct drain drain = { { &attr } };
	struct record_layout layout;

	ibs_read_op(size % 8, data, size, &(struct sample){ 0 });
	ibs_read_fetch(size % 8, data, size, &(struct sample){ 0 });
	if (size < sizeof(layout))
		return 0;
	memcpy(&layout, data, sizeof(layout));
	attr = (struct perf_event_attr){ .sample_type = layout.sample_type,
					 .read_format = layout.read_format,
					 .branch_sample_type = layout.branches,
					 .sample_regs_user = layout.user_regs,
					 .sample_regs_intr = layout.interrupt_regs,
					 .sample_id_all = layout.reader >> 7 };
	if (layout.reader & 1)
		drain.format.raw =
			(struct raw_reader){ layout.reader & 2 ? ibs_read_fetch : ibs_read_op,
					     layout.quirks };
	control.data_head = control.data_tail = layout.tail & ~7U;
	for (size_t i = sizeof(layout); i < MIN(size, RING_BYTES); i++)
		bytes[control.data_head++ % RING_BYTES] = (char)data[i];
	ring_drain(&(struct ring){ &control, bytes, RING_BYTES },
		   &(struct ring_reader){ take, &drain, &scratch });
	eventbuf_free(&drain.events);
	return 0;
}
