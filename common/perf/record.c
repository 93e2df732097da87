#include "common/perf/record.h"

#include "common/perf/datasrc.h"
#include "common/util/alloc.h"

#include <errno.h>
#include <sys/mman.h>

#define TRAILER_FIELDS                                                                 \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define HEAD_WORDS 9
/* Older kernel headers lack these. */
#define FORMAT_LOST (1U << 4)
#define BRANCH_HW_INDEX (1U << 17)
#define BRANCH_COUNTERS (1U << 19)
#define MISC_MMAP_BUILD_ID (1U << 14)

struct word_reader {
	const uint64_t *at, *end;
	bool overrun;
};

static const uint64_t *take_words(struct word_reader *reader, uint64_t count)
{
	const uint64_t *words = reader->at;

	if (count > (uint64_t)(reader->end - reader->at)) {
		reader->overrun = true;
		reader->at = reader->end;
		return NULL;
	}
	reader->at += count;
	return words;
}

static uint64_t take(struct word_reader *reader)
{
	const uint64_t *word = take_words(reader, 1);

	return word ? *word : 0;
}

static uint64_t take_if(struct word_reader *reader, uint64_t present)
{
	return present ? take(reader) : 0;
}

/* A count of items of `size` words each. No record holds 65536 of anything. */
static const uint64_t *take_items(struct word_reader *reader, uint64_t count, uint64_t size)
{
	return take_words(reader, MIN(count, UINT16_MAX + 1) * size);
}

static void take_pair(struct word_reader *reader, int *low, int *high)
{
	const uint64_t word = take(reader);

	*low = (int)(uint32_t)word;
	*high = (int)(uint32_t)(word >> 32);
}

static const char *take_text(struct word_reader *reader)
{
	if (!memchr(reader->at, 0, (size_t)(reader->end - reader->at) * 8)) {
		reader->overrun = true;
		return "";
	}
	return (const char *)reader->at;
}

static uint64_t count_bits(uint64_t bits)
{
	return (uint64_t)__builtin_popcountll(bits);
}

static void skip_counts(struct word_reader *reader, uint64_t format)
{
	const uint64_t members = format & PERF_FORMAT_GROUP ? take(reader) : 1;

	take_words(reader, count_bits(format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
						PERF_FORMAT_TOTAL_TIME_RUNNING)));
	take_items(reader, members, 1 + count_bits(format & (PERF_FORMAT_ID | FORMAT_LOST)));
}

struct raw {
	const void *data;
	size_t size;
};

static struct raw take_raw(struct word_reader *reader)
{
	/* The 32-bit size shares its word with the start of the data. */
	const char *start = (const char *)reader->at;
	const uint64_t size = (uint32_t)take(reader);

	take_words(reader, (size + 3) / 8);
	return reader->overrun ? (struct raw){ 0 } : (struct raw){ start + sizeof(uint32_t), size };
}

static void skip_branches(struct word_reader *reader, uint64_t type)
{
	const uint64_t count = take(reader);

	take_if(reader, type & BRANCH_HW_INDEX);
	take_items(reader, count, type & BRANCH_COUNTERS ? 4 : 3);
}

static void take_stack(struct word_reader *reader, struct sample *sample)
{
	const uint64_t room = take(reader);
	const void *stack = take_words(reader, room / 8);
	const uint64_t used = take_if(reader, room);

	sample->stack_size = stack ? (uint32_t)MIN(used, room / 8 * 8) : 0;
	sample->stack = sample->stack_size ? stack : NULL;
}

static const uint64_t *take_regs(struct word_reader *reader, uint64_t mask, bool *narrow)
{
	const uint64_t abi = take(reader);
	const uint64_t *regs = take_words(reader, abi ? count_bits(mask) : 0);

	*narrow = abi != PERF_SAMPLE_REGS_ABI_64;
	return abi ? regs : NULL;
}

static void take_chain(struct word_reader *reader, struct sample *sample)
{
	const uint64_t depth = take(reader);

	sample->chain = take_items(reader, depth, 1);
	sample->depth = sample->chain ? (uint16_t)depth : 0;
}

/* For words that are known to be there. */
static uint64_t next_if(const uint64_t **at, uint64_t present)
{
	return present ? *(*at)++ : 0;
}

/* The fields up to the period have a word each, so one check of the record's size does for all. */
static void read_head(struct word_reader *reader, const struct perf_event_attr *attr,
		      struct event *event)
{
	const uint64_t type = attr->sample_type;
	uint64_t padded[HEAD_WORDS], task, cpu, period;
	const uint64_t *start = reader->at, *at;

	if (reader->end - reader->at < HEAD_WORDS)
		start = memcpy(memset(padded, 0, sizeof(padded)), start,
			       (size_t)(reader->end - start) * 8);
	at = start;
	next_if(&at, type & PERF_SAMPLE_IDENTIFIER);
	event->sample.ip = next_if(&at, type & PERF_SAMPLE_IP);
	task = next_if(&at, type & PERF_SAMPLE_TID);
	event->pid = (int)(uint32_t)task;
	event->tid = (int)(uint32_t)(task >> 32);
	event->time = next_if(&at, type & PERF_SAMPLE_TIME);
	event->sample.addr = next_if(&at, type & PERF_SAMPLE_ADDR);
	next_if(&at, type & PERF_SAMPLE_ID);
	next_if(&at, type & PERF_SAMPLE_STREAM_ID);
	cpu = next_if(&at, type & PERF_SAMPLE_CPU);
	event->cpu = type & PERF_SAMPLE_CPU ? (int)(uint32_t)cpu : NO_CPU;
	period = next_if(&at, type & PERF_SAMPLE_PERIOD);
	if (!(type & PERF_SAMPLE_PERIOD) && !attr->freq)
		period = attr->sample_period;
	event->sample.period = MAX(period, 1);
	take_words(reader, (uint64_t)(at - start));
}

/* The fields come in this order, which is not that of their flags. */
static struct raw read_sample(struct word_reader *reader, const struct perf_event_attr *attr,
			      struct event *event)
{
	const uint64_t type = attr->sample_type;
	struct sample *sample = &event->sample;
	struct raw raw = { 0 };
	bool narrow;

	read_head(reader, attr, event);
	if (type & PERF_SAMPLE_READ)
		skip_counts(reader, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN)
		take_chain(reader, sample);
	if (type & PERF_SAMPLE_RAW)
		raw = take_raw(reader);
	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(reader, attr->branch_sample_type);
	if (type & PERF_SAMPLE_REGS_USER) {
		sample->regs = take_regs(reader, attr->sample_regs_user, &narrow);
		sample->narrow = narrow;
	}
	if (type & PERF_SAMPLE_STACK_USER)
		take_stack(reader, sample);
	/* Both forms of the weight keep the load's latency in the low half. */
	sample->latency = (uint32_t)take_if(reader, type & PERF_SAMPLE_WEIGHT_TYPE);
	sample->data_src = take_if(reader, type & PERF_SAMPLE_DATA_SRC);
	sample->transaction = take_if(reader, type & PERF_SAMPLE_TRANSACTION);
	if (type & PERF_SAMPLE_REGS_INTR)
		take_regs(reader, attr->sample_regs_intr, &narrow);
	sample->phys = take_if(reader, type & PERF_SAMPLE_PHYS_ADDR);
	return raw;
}

/* A copy, because GCC clears this much with a string instruction, which is slow to start. */
static void clear_sample(struct sample *sample)
{
	static const struct sample blank = { .node = NO_NODE };

	memcpy(sample, &blank, sizeof(blank));
}

static void classify(const struct record_format *format, uint16_t misc, struct raw raw,
		     struct sample *sample)
{
	const unsigned int mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	const bool tick = format->measure == MEASURE_TICKS ||
			  (format->measure == MEASURE_MEMORY && !format->raw.read &&
			   !(format->attr->sample_type & PERF_SAMPLE_DATA_SRC));

	sample->measure = format->measure;
	if (sample->regs) {
		sample->has_user_chain = tick && !format->attr->exclude_callchain_user;
		if ((sample->stack && !sample->has_user_chain) ||
		    (tick && mode == PERF_RECORD_MISC_USER)) {
			sample->reg_count = (uint8_t)count_bits(format->attr->sample_regs_user);
		} else {
			sample->regs = sample->stack = NULL;
			sample->stack_size = 0;
		}
	}
	if (mode == PERF_RECORD_MISC_KERNEL)
		sample->flags |= SAMPLE_KERNEL;
	if ((format->measure != MEASURE_MEMORY && !tick) || format->resolved)
		return;

	if (tick) {
		/* The resolver works out its address, if it has the registers. */
		sample->op = OP_UNRESOLVED;
		return;
	}
	if (format->raw.read)
		format->raw.read(format->raw.quirks, raw.data, raw.size, sample);
	else
		datasrc_decode(sample);
	if (!op_is_memory(sample->op) || !sample->addr) {
		const uint64_t period = sample->period;

		clear_sample(sample);
		sample->period = period;
	}
}

/*
 * A guest's addresses mean nothing in the process that runs it. Its physical ones are the host's.
 */
static void hide_guest(struct sample *sample)
{
	sample->ip = sample->ip ? GUEST_ADDRESS : 0;
	sample->addr = sample->addr ? GUEST_ADDRESS : 0;
	sample->chain = sample->regs = sample->stack = NULL;
	sample->stack_size = sample->depth = sample->reg_count = 0;
}

/* Cuts the sample_id fields off the end of any other record. */
static void read_trailer(struct word_reader *reader, const struct perf_event_attr *attr,
			 struct event *event)
{
	const uint64_t type = attr->sample_id_all ? attr->sample_type & TRAILER_FIELDS : 0;
	struct word_reader trailer = *reader;

	take_words(&trailer, (uint64_t)(reader->end - reader->at) - count_bits(type));
	reader->end = trailer.at;
	take_if(&trailer, type & PERF_SAMPLE_TID);
	event->time = take_if(&trailer, type & PERF_SAMPLE_TIME);
	take_words(&trailer, count_bits(type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
	if (type & PERF_SAMPLE_CPU)
		event->cpu = (int)(uint32_t)take(&trailer);
	reader->overrun = trailer.overrun;
}

static void read_task(struct word_reader *reader, struct event *event)
{
	take_pair(reader, &event->pid, &event->parent.pid);
	take_pair(reader, &event->tid, &event->parent.tid);
	event->time = take(reader);
}

static void read_mapping(struct word_reader *reader, const struct perf_event_header *record,
			 struct event *event)
{
	struct mapping *mapping = &event->mapping;

	take_pair(reader, &event->pid, &event->tid);
	mapping->start = take(reader);
	mapping->end = mapping->start + take(reader);
	mapping->offset = take(reader);
	mapping->executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
	if (record->type == PERF_RECORD_MMAP2) {
		const uint64_t *file = take_words(reader, 3);
		const uint64_t protection_and_flags = take(reader);

		if (file && record->misc & MISC_MMAP_BUILD_ID) {
			mapping->id = file_id_of((const char *)file + 4, (uint8_t)file[0]);
		} else if (file) {
			mapping->device = (uint32_t)(file[0] << 20 | file[0] >> 32);
			mapping->inode = file[1];
		}
		mapping->executable = protection_and_flags & PROT_EXEC;
		mapping->shared = protection_and_flags >> 32 & MAP_SHARED;
	}
	mapping->name = take_text(reader);
	if (strcmp(mapping->name, "//anon") == 0)
		mapping->name = "";
	if (*mapping->name == '/')
		mapping->file = mapping->name;
}

static bool read_other(struct word_reader *reader, const struct record_format *format,
		       const struct perf_event_header *record, struct event *event)
{
	switch (record->type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		event->type = record->type == PERF_RECORD_FORK ? EVENT_FORK : EVENT_EXIT;
		read_task(reader, event);
		return true;
	case PERF_RECORD_COMM:
		event->type = record->misc & PERF_RECORD_MISC_COMM_EXEC ? EVENT_EXEC : EVENT_NAME;
		take_pair(reader, &event->pid, &event->tid);
		event->name = take_text(reader);
		return true;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		event->type = EVENT_MAP;
		read_mapping(reader, record, event);
		return true;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		event->type = EVENT_LOST;
		take_if(reader, record->type == PERF_RECORD_LOST);
		event->lost = take(reader);
		return true;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		event->type =
			record->type == PERF_RECORD_THROTTLE ? EVENT_THROTTLE : EVENT_UNTHROTTLE;
		event->time = take(reader);
		event->throttled = format->measure;
		return true;
	default:
		return false;
	}
}

static struct word_reader body_of(const struct perf_event_header *record)
{
	const uint64_t *words = (const void *)record;

	return (struct word_reader){ .at = words + 1, .end = words + MAX(record->size / 8, 1) };
}

HOT_LOOP int record_parse_sample(const struct record_format *format,
				 const struct perf_event_header *record, struct event *event)
{
	const unsigned int mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct word_reader reader = body_of(record);
	struct raw raw;

	event->type = EVENT_SAMPLE;
	clear_sample(&event->sample);
	raw = read_sample(&reader, format->attr, event);
	classify(format, record->misc, raw, &event->sample);
	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		hide_guest(&event->sample);
	return reader.overrun ? -EINVAL : 1;
}

int record_parse(const struct record_format *format, const struct perf_event_header *record,
		 struct event *event)
{
	struct word_reader reader = body_of(record);

	if (record->type == PERF_RECORD_SAMPLE)
		return record_parse_sample(format, record, event);
	memset(event, 0, sizeof(*event));
	event->cpu = NO_CPU;
	read_trailer(&reader, format->attr, event);
	if (!read_other(&reader, format, record, event))
		return 0;
	return reader.overrun ? -EINVAL : 1;
}

uint64_t record_identifier(const struct perf_event_header *record)
{
	const struct word_reader body = body_of(record);

	if (body.at == body.end)
		return 0;
	return record->type == PERF_RECORD_SAMPLE ? body.at[0] : body.end[-1];
}
