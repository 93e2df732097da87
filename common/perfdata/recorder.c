#include "common/perfdata/recorder.h"

#include "common/perfdata/format.h"
#include "common/perfdata/inventory_notes.h"
#include "common/perfdata/note.h"
#include "common/perfdata/trailer.h"
#include "common/symbols/symbols.h"
#include "common/sys/kernel_code.h"
#include "common/util/mailbox.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#define SAMPLE_FIELDS                                                                      \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |    \
	 PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | \
	 PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION |             \
	 PERF_SAMPLE_PHYS_ADDR)
#define DEEPEST_CHAIN 4096
/* So many bytes fit in one record even if they do not compress. */
#define PACKED_AT_ONCE 61440
#define FRAME_ROOM ZSTD_COMPRESSBOUND(PACKED_AT_ONCE)
#define MISC_MMAP_BUILD_ID (1U << 14)

struct recorder {
	int fd, error;
	struct privacy privacy;
	VEC(uint64_t) words;
	size_t plain; /* So many of them, which describe the file, are not compressed. */
	size_t attrs; /* So many of those are the events, which the file form has elsewhere. */
	struct trailer trailer;
	uint64_t data_offset; /* Of the file form's records; 0 if it has to stay in pipe form. */
	ZSTD_CCtx *zstd;
	unsigned int frames;
	struct mailbox notes;
	size_t record; /* Where the one being written starts. */
	uint64_t round_start, round_end;
	/* Of struct file_id, by device, inode and name; for one interval. */
	struct intmap build_ids;
};

static void put(struct recorder *recorder, uint64_t word)
{
	vec_add(&recorder->words, word);
}

static void put_pair(struct recorder *recorder, int low, int high)
{
	put(recorder, (uint32_t)low | (uint64_t)(uint32_t)high << 32);
}

/* Padded with zeroes to whole words. */
static void put_bytes(struct recorder *recorder, const void *data, size_t size)
{
	const size_t at = recorder->words.count;

	vec_extend(&recorder->words, at + howmany(size, 8));
	if (size)
		memcpy(&recorder->words.items[at], data, size);
}

static void put_text(struct recorder *recorder, const char *text)
{
	put_bytes(recorder, text, strlen(text) + 1);
}

static void open_record(struct recorder *recorder, uint32_t type, uint16_t misc)
{
	recorder->record = recorder->words.count;
	put(recorder, type | (uint64_t)misc << 32);
}

static void close_record(struct recorder *recorder)
{
	const uint64_t size = (recorder->words.count - recorder->record) * 8;

	/* Only a path of many kilobytes of control characters does not fit. */
	if (size > UINT16_MAX)
		recorder->words.count = recorder->record;
	else
		recorder->words.items[recorder->record] |= size << 48;
}

static uint64_t id_of(enum measure measure)
{
	return (uint64_t)measure + 1;
}

struct recorder *recorder_new(bool keep_arguments)
{
	struct recorder *recorder = xcalloc(1, sizeof(*recorder));

	recorder->fd = -1;
	recorder->privacy.keep_arguments = keep_arguments;
	recorder->zstd = xcheck(ZSTD_createCCtx());
	ZSTD_CCtx_setParameter(recorder->zstd, ZSTD_c_checksumFlag, 1);
	mailbox_init(&recorder->notes);
	return recorder;
}

void recorder_set_scope(struct recorder *recorder, const struct scope *scope)
{
	if (recorder)
		recorder->privacy.scope = scope;
}

void recorder_set_file(struct recorder *recorder, int fd)
{
	recorder->fd = fd;
}

static void put_note_text(void *recorder, const char *text)
{
	open_record(recorder, RECORD_EVENT_TYPE, 0);
	put(recorder, NOTE_MAGIC);
	put_text(recorder, text);
	close_record(recorder);
}

static void write_all(struct recorder *recorder, const char *data, size_t left)
{
	while (left && !recorder->error) {
		const ssize_t wrote = write(recorder->fd, data, left);

		recorder->error = wrote < 0 && errno != EINTR ? errno : 0;
		data += MAX(wrote, 0);
		left -= (size_t)MAX(wrote, 0);
	}
}

/* One whole frame, which ends with its checksum. Returns its size. */
static size_t pack(struct recorder *recorder, char frame[static FRAME_ROOM], const void *data,
		   size_t size)
{
	const size_t packed = ZSTD_compress2(recorder->zstd, frame, FRAME_ROOM, data, size);

	if (!ZSTD_isError(packed))
		return packed;
	recorder->error = ENOMEM;
	return 0;
}

static bool can_be_rewritten(int fd)
{
	struct stat file;

	return fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && lseek(fd, 0, SEEK_CUR) == 0 &&
	       !(fcntl(fd, F_GETFL) & O_APPEND);
}

/* perf needs the description uncompressed, so a copy that has a checksum goes before it. */
static void write_heading(struct recorder *recorder)
{
	/* A record that perf skips keeps room for the header of the file form. */
	const uint64_t start[sizeof(struct file_header) / 8] = {
		FILE_MAGIC, PIPE_HEADER_BYTES,
		RECORD_EVENT_TYPE | (sizeof(start) - PIPE_HEADER_BYTES) << 48
	};
	const bool padded = can_be_rewritten(recorder->fd);
	struct {
		struct perf_event_header header;
		uint64_t magic;
		char frame[roundup(FRAME_ROOM, 8)];
	} seal = { { RECORD_EVENT_TYPE }, SEAL_MAGIC };
	const size_t packed =
		pack(recorder, seal.frame, recorder->words.items, recorder->plain * 8);

	seal.header.size =
		(uint16_t)(sizeof(seal.header) + sizeof(seal.magic) + roundup(packed, 8));
	recorder->data_offset = padded ? sizeof(start) + seal.header.size + recorder->attrs * 8 : 0;
	write_all(recorder, (const char *)start, padded ? sizeof(start) : PIPE_HEADER_BYTES);
	write_all(recorder, (const char *)&seal, seal.header.size);
	write_all(recorder, (const char *)recorder->words.items, recorder->plain * 8);
}

static void change_to_file_form(struct recorder *recorder)
{
	const uint64_t end = (uint64_t)lseek(recorder->fd, 0, SEEK_CUR);
	struct membuf buffer;
	const struct file_header header = trailer_write(
		&recorder->trailer,
		(struct section){ recorder->data_offset, end - recorder->data_offset },
		membuf_open(&buffer));
	AUTO_FREE char *bytes = membuf_close(&buffer);

	write_all(recorder, bytes, buffer.size);
	if (!recorder->error && pwrite(recorder->fd, &header, sizeof(header), 0) < 0)
		recorder->error = errno;
}

static void write_frame(struct recorder *recorder, const char *data, size_t size, bool last)
{
	struct {
		struct perf_event_header header;
		char frame[FRAME_ROOM];
	} record;
	const size_t packed = pack(recorder, record.frame, data, size);

	record.header = (struct perf_event_header){
		RECORD_COMPRESSED,
		(uint16_t)((recorder->frames++ & FRAME_NUMBER_MASK) | (last ? FRAME_IS_LAST : 0)),
		(uint16_t)(sizeof(record.header) + packed)
	};
	write_all(recorder, (const char *)&record, record.header.size);
}

static void write_words(struct recorder *recorder, bool last)
{
	size_t size;

	if (recorder->fd < 0)
		return;
	for (char *text; (text = mailbox_take(&recorder->notes, NO_WAIT)); free(text))
		put_note_text(recorder, text);
	if (recorder->plain)
		write_heading(recorder);
	size = recorder->words.count * 8;
	for (size_t at = recorder->plain * 8; at < size && !recorder->error; at += PACKED_AT_ONCE)
		write_frame(recorder, (const char *)recorder->words.items + at,
			    MIN(size - at, PACKED_AT_ONCE), last && size - at <= PACKED_AT_ONCE);
	recorder->words.count = recorder->plain = 0;
}

static bool flush(void *context)
{
	struct recorder *recorder = context;

	write_words(recorder, false);
	return !recorder->error;
}

void recorder_post_note(void *context, const char *text)
{
	struct recorder *recorder = context;

	mailbox_post(&recorder->notes, xstrdup(text));
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	vec_free(&recorder->words);
	trailer_free(&recorder->trailer);
	intmap_clear(&recorder->build_ids, free);
	mailbox_free(&recorder->notes, free);
	ZSTD_freeCCtx(recorder->zstd);
	free(recorder);
}

static void put_note(struct recorder *recorder, const struct note *note)
{
	AUTO_FREE char *text = note_format(note);

	if (text)
		put_note_text(recorder, text);
}

int recorder_finish(struct recorder *recorder, enum run_end end)
{
	/* This also keeps the last frame from being empty, which perf refuses. */
	put_note(recorder, &(struct note){ NOTE_END, .end = end });
	write_words(recorder, true);
	if (recorder->data_offset)
		change_to_file_form(recorder);
	return recorder->error;
}

static void put_attr(struct recorder *recorder, const struct event_plan *event,
		     enum measure measure)
{
	const struct perf_event_attr attr = { .type = event->attr.type,
					      .size = STORED_ATTR_BYTES,
					      .config = event->attr.config,
					      .config1 = event->attr.config1,
					      .sample_period = event->min_period,
					      .sample_type = SAMPLE_FIELDS,
					      .mmap_data = 1,
					      .sample_id_all = 1 };

	vec_add(&recorder->trailer.events,
		(struct stored_event){ attr, id_of(measure), event->name });
	open_record(recorder, RECORD_ATTR, 0);
	put_bytes(recorder, &attr, STORED_ATTR_BYTES);
	put(recorder, id_of(measure));
	close_record(recorder);
}

static void put_node(struct recorder *recorder, const struct topology *topology, size_t index)
{
	const struct node *node = &topology->nodes.items[index];
	AUTO_FREE char *cpus = idset_format(&node->cpus);
	AUTO_FREE char *distances = NULL;
	struct membuf buffer;

	membuf_open(&buffer);
	for (size_t to = 0; to < topology->nodes.count; to++)
		fprintf(buffer.stream, "%s%d", to ? " " : "",
			topology->distances[index * topology->nodes.count + to]);
	distances = membuf_close(&buffer);
	put_note(recorder, &(struct note){ NOTE_NODE, .node = { *node, cpus, distances } });
}

static void put_compression(struct recorder *recorder)
{
	open_record(recorder, RECORD_FEATURE, 0);
	put(recorder, FEATURE_COMPRESSED);
	put_bytes(recorder, COMPRESSION_FEATURE, sizeof(COMPRESSION_FEATURE));
	close_record(recorder);
}

static void begin_round(void *context, uint64_t now)
{
	struct recorder *recorder = context;

	open_record(recorder, RECORD_FINISHED_ROUND, 0);
	close_record(recorder);
	recorder->round_start = recorder->round_end;
	recorder->round_end = now;
}

/* For a sample that has none from the hardware: the op, and nothing about what served it. */
static uint64_t data_src_of(const struct sample *sample)
{
	static const uint64_t ops[] = { [OP_LOAD] = PERF_MEM_OP_LOAD,
					[OP_STORE] = PERF_MEM_OP_STORE,
					[OP_PREFETCH] = PERF_MEM_OP_PFETCH };

	if (sample->data_src & (PERF_MEM_OP_LOAD | PERF_MEM_OP_STORE))
		return sample->data_src;
	return (ops[sample->op] ? ops[sample->op] : PERF_MEM_OP_NA) | PERF_MEM_S(LVL, NA) |
	       PERF_MEM_S(SNOOP, NA) | PERF_MEM_S(LOCK, NA) | PERF_MEM_S(TLB, NA);
}

static void put_sample(struct recorder *recorder, const struct event *event)
{
	const struct sample *sample = &event->sample;
	const size_t depth = MIN(sample->depth, DEEPEST_CHAIN);

	open_record(recorder, PERF_RECORD_SAMPLE,
		    sample->flags & SAMPLE_KERNEL ? PERF_RECORD_MISC_KERNEL
						  : PERF_RECORD_MISC_USER);
	put(recorder, id_of(sample->measure));
	put(recorder, sample->ip);
	put_pair(recorder, event->pid, event->tid);
	put(recorder, event->time);
	put(recorder, sample->addr);
	put_pair(recorder, event->cpu, 0);
	put(recorder, sample->period);
	put(recorder, depth);
	put_bytes(recorder, sample->chain, depth * 8);
	put(recorder, sample->latency);
	put(recorder, data_src_of(sample));
	put(recorder, note_pack_sample(sample));
	put(recorder, sample->phys);
	close_record(recorder);
}

/* perf sorts by time, so what was read from /proc for a round's samples has to come before them. */
static void close_with_trailer(struct recorder *recorder, const struct event *event)
{
	put_pair(recorder, event->pid, event->tid ? event->tid : event->pid);
	put(recorder, event->time > recorder->round_end ? recorder->round_start : event->time);
	put(recorder, 0);
	put(recorder, id_of(MEASURE_MEMORY));
	close_record(recorder);
}

static void put_mapping(struct recorder *recorder, const struct event *event)
{
	const struct mapping *mapping = &event->mapping;
	const bool in_kernel = event->pid < 0;
	const bool identified = mapping->id.size && (*mapping->name == '/' || in_kernel);
	uint8_t identity[24] = { mapping->id.size };

	open_record(recorder, PERF_RECORD_MMAP2,
		    (in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER) |
			    (identified ? MISC_MMAP_BUILD_ID : 0) |
			    (mapping->executable ? 0 : PERF_RECORD_MISC_MMAP_DATA));
	put_pair(recorder, event->pid, event->pid);
	put(recorder, mapping->start);
	put(recorder, mapping->end - mapping->start);
	put(recorder, mapping->offset);
	memcpy(identity + 4, mapping->id.bytes, sizeof(mapping->id.bytes));
	put_bytes(recorder, identified ? identity : (uint8_t[sizeof(identity)]){ 0 },
		  sizeof(identity));
	put_pair(recorder, PROT_READ | (mapping->executable ? PROT_EXEC : PROT_WRITE), MAP_PRIVATE);
	put_text(recorder, *mapping->name ? mapping->name : "//anon");
}

/* Only perf reads these: numatop has the same, and more, in the notes. */
static void put_for_perf(void *context, const struct event *event)
{
	struct recorder *recorder = context;

	switch (event->type) {
	case EVENT_NAME:
	case EVENT_EXEC:
		open_record(recorder, PERF_RECORD_COMM,
			    event->type == EVENT_EXEC ? PERF_RECORD_MISC_COMM_EXEC : 0);
		put_pair(recorder, event->pid, event->tid);
		put_text(recorder, event->name);
		break;
	case EVENT_FORK:
		open_record(recorder, PERF_RECORD_FORK, 0);
		put_pair(recorder, event->pid, event->parent.pid);
		put_pair(recorder, event->tid, event->parent.tid);
		put(recorder, event->time);
		break;
	case EVENT_MAP:
		put_mapping(recorder, event);
		break;
	case EVENT_LOST:
		open_record(recorder, PERF_RECORD_LOST, 0);
		put(recorder, id_of(MEASURE_MEMORY));
		put(recorder, event->lost);
		break;
	default:
		return;
	}
	close_with_trailer(recorder, event);
}

static void describe(void *context, const struct plan *plan, const struct topology *topology)
{
	struct recorder *recorder = context;

	for (int measure = 0; measure < MEASURE_COUNT; measure++)
		if (plan->events[measure].name)
			put_attr(recorder, &plan->events[measure], measure);
	recorder->attrs = recorder->words.count;
	topology_copy(&recorder->trailer.topology, topology);
	for (int measure = 0; measure < MEASURE_COUNT; measure++) {
		if (!plan->events[measure].name)
			continue;
		open_record(recorder, RECORD_EVENT_UPDATE, 0);
		put(recorder, UPDATE_NAME);
		put(recorder, id_of(measure));
		put_text(recorder, plan->events[measure].name);
		close_record(recorder);
	}
	put_note(recorder,
		 &(struct note){ NOTE_START, .start = { RECORDING_VERSION, plan->origin, true,
							topology_page_bytes(topology) } });
	put_compression(recorder);
	recorder->plain = recorder->words.count;
	for (size_t i = 0; i < topology->nodes.count; i++)
		put_node(recorder, topology, i);
	vec_each(cache, &topology->caches) {
		AUTO_FREE char *cpus = idset_format(&cache->cpus);

		put_note(recorder, &(struct note){ NOTE_CACHE, .cache = { cpus, cache->bytes } });
	}
	kernel_code_report("", &(struct sink){ put_for_perf, recorder });
}

static struct file_id identify(struct recorder *recorder, const struct event *event)
{
	const struct mapping *mapping = &event->mapping;
	const char *name = symbols_file(mapping);
	const struct file_id *known;
	struct file_id id = { 0 };
	uint64_t key;

	if (!name)
		return id;
	key = hash_text(hash_mix(mapping->device, mapping->inode), name);
	known = intmap_get(&recorder->build_ids, key);
	if (known)
		return *known;
	id = symbols_identify(event->pid, mapping);
	intmap_put(&recorder->build_ids, key, xmemdup(&id, sizeof(id)));
	return id;
}

static void take(void *context, const struct event *event)
{
	struct recorder *recorder = context;
	struct note note;

	if (event->type == EVENT_SAMPLE) {
		put_sample(recorder, event);
		return;
	}
	note = (struct note){ NOTE_EVENT, .event = *event };
	if (event->type == EVENT_INVENTORY)
		inventory_notes_write(event->inventory, &recorder->privacy, put_note_text,
				      recorder);
	if (event->type == EVENT_NODE_STATE)
		note.state = *event->node_state;
	if (event->type == EVENT_MAP)
		note.event.mapping.id = identify(recorder, event);
	put_note(recorder, &note);
	put_for_perf(recorder, &note.event);
}

static void end_interval(void *context, const struct interval_end *end)
{
	struct recorder *recorder = context;

	put_note(recorder, &(struct note){ NOTE_INTERVAL, .interval = *end });
	/* An inode can come to hold another build. */
	intmap_clear(&recorder->build_ids, free);
}

struct observer recorder_observer(struct recorder *recorder)
{
	return (struct observer){ recorder, describe, begin_round, take, end_interval, flush };
}
