#include "common/perfdata/container.h"

#include "common/perfdata/format.h"

#include <byteswap.h>

#define SECTION_LIMIT ((uint64_t)16 << 20)
#define ATTR_LIMIT 4096
/* What perf's highest level of compression needs: 128 MiB. */
#define ZSTD_WINDOW_LOG 27
/* In the byte that follows a frame's magic number. */
#define ZSTD_HAS_CHECKSUM 0x04

/* The caller frees it. NULL if it is absurd, or not all there. */
static char *read_section(const struct container *container, struct section section)
{
	char *data = section.size <= SECTION_LIMIT ? xreallocarray(NULL, section.size, 1) : NULL;

	if (data && input_read_at(&container->input, section.offset, data, section.size))
		return data;
	free(data);
	return NULL;
}

/* Each entry is an attr, and then the section that holds its ids. */
static bool read_events(struct container *container, const struct file_header *header)
{
	AUTO_FREE char *entries = read_section(container, header->attrs);
	struct bytes rest = { entries, header->attrs.size, false };

	if (!entries || header->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct section) ||
	    header->attr_size > ATTR_LIMIT)
		return false;
	while (rest.left) {
		const struct bytes attr =
			bytes_take(&rest, header->attr_size - sizeof(struct section));
		const uint64_t offset = bytes_number(&rest, 8), size = bytes_number(&rest, 8);
		AUTO_FREE char *ids = read_section(container, (struct section){ offset, size });

		if (rest.overrun || !ids ||
		    !catalog_add_event(&container->catalog, attr,
				       (struct bytes){ ids, size, false }))
			return false;
	}
	return true;
}

/* A table of sections follows the records, with an entry for each feature that is present. */
static void read_features(struct container *container, const struct file_header *header)
{
	uint64_t entry = header->data.offset + header->data.size;

	for (unsigned int id = 0; id <= FEATURE_CLOCK_DATA; id++) {
		AUTO_FREE char *data = NULL;
		struct section section;

		if (!(header->features[0] >> id & 1))
			continue;
		if (!input_read_at(&container->input, entry, &section, sizeof(section)))
			section = (struct section){ UINT64_MAX, 1 };
		entry += sizeof(section);
		if (section.size > SECTION_LIMIT && id < FEATURE_BUILD_ID)
			continue;
		data = read_section(container, section);
		if (data)
			catalog_add_feature(&container->catalog, id,
					    (struct bytes){ data, section.size, false });
		else
			container->damage =
				"is cut short, and lacks some of what it knew of the machine";
	}
}

static int open_file_form(struct container *container, struct error *error)
{
	struct file_header header = { 0 };
	uint64_t size;
	const int status = input_make_seekable(&container->input, &size);

	if (status)
		return error_set(error, -status, "cannot be copied to a temporary file. %s",
				 strerror(-status));
	if (!input_read_at(&container->input, 0, &header, sizeof(header)))
		return error_set(error, EINVAL, "is cut short within its header");
	if (header.size < offsetof(struct file_header, features) || header.size > ATTR_LIMIT ||
	    header.data.offset > size || header.data.size > (uint64_t)INT64_MAX / 2)
		return error_set(error, EINVAL,
				 "is damaged: its header claims sizes that it cannot have");
	if (!read_events(container, &header))
		return error_set(error, EINVAL, "%s",
				 container->catalog.excess
					 ?: "is damaged: its list of events claims sizes that it "
					    "cannot have");

	/* perf writes the size of the records when it ends. */
	container->size =
		header.data.size ? MIN(header.data.offset + header.data.size, size) : size;
	if (!header.data.size && size > header.data.offset)
		container->damage = "was not finished by perf, and says nothing of the machine";
	else if (header.data.offset + header.data.size > size)
		container->damage = "is cut short, and says nothing of the machine";
	else if (header.size >= sizeof(header))
		read_features(container, &header);
	input_seek(&container->input, header.data.offset, container->size);
	return 0;
}

static void prepare_unpacking(struct container *container)
{
	if (container->zstd)
		return;
	container->zstd = xcheck(ZSTD_createDStream());
	container->unpacked = xreallocarray(NULL, INPUT_WINDOW, 1);
	ZSTD_DCtx_setParameter(container->zstd, ZSTD_d_windowLogMax, ZSTD_WINDOW_LOG);
}

/* Adds a whole frame to what is unpacked, and returns true, only if its checksum is right. */
static bool unpack_checked(struct container *container, struct bytes frame)
{
	const size_t have = container->stop - container->start;
	struct bytes start = frame;
	size_t size;

	if (bytes_number(&start, 4) != ZSTD_MAGICNUMBER ||
	    !(bytes_number(&start, 1) & ZSTD_HAS_CHECKSUM))
		return false;
	prepare_unpacking(container);
	memmove(container->unpacked, container->unpacked + container->start, have);
	size = ZSTD_decompressDCtx(container->zstd, container->unpacked + have, INPUT_WINDOW - have,
				   frame.at, frame.left);
	container->start = 0;
	container->stop = have + (ZSTD_isError(size) ? 0 : size);
	return !ZSTD_isError(size);
}

/* Returns false if there is a seal, and the records after it are not the same as its copy. */
static bool check_seal(struct container *container)
{
	struct input *input = &container->input;
	struct {
		struct perf_event_header header;
		uint64_t magic;
	} seal = { 0 };
	const char *next = input_peek(input, sizeof(seal));
	struct bytes frame;

	if (next)
		memcpy(&seal, next, sizeof(seal));
	container->sealed = seal.magic == SEAL_MAGIC;
	if (!container->sealed)
		return true;
	next = input_peek(input, seal.header.size);
	if (!next || seal.header.type != RECORD_EVENT_TYPE)
		return false;
	frame = (struct bytes){ next, seal.header.size, false };
	bytes_take(&frame, sizeof(seal));
	if (!unpack_checked(container,
			    bytes_take(&frame, ZSTD_findFrameCompressedSize(frame.at, frame.left))))
		return false;
	/* The copy stays unpacked, and is read in their place. */
	input_skip(input, seal.header.size);
	next = input_peek(input, container->stop);
	container->consumed = container->stop;
	return next && memcmp(next, container->unpacked, container->stop) == 0;
}

/* One of ours in a regular file has room for a whole header, and then its seal. */
static bool has_seal_after_header(struct input *input)
{
	const size_t at = sizeof(struct file_header) + sizeof(struct perf_event_header);
	struct bytes start = { input_peek(input, at + 8), at + 8, false };

	if (!start.at)
		return false;
	bytes_take(&start, at);
	return bytes_number(&start, 8) == SEAL_MAGIC;
}

int container_open(struct container *container, int fd, int quit_fd, struct quota *quota,
		   struct error *error)
{
	uint64_t start[2] = { 0 };
	const void *first;
	bool padded;

	memset(container, 0, sizeof(*container));
	container->quota = quota;
	input_open(&container->input, fd, quit_fd);
	first = input_peek(&container->input, sizeof(start));
	if (container->input.error)
		return error_set(error, container->input.error, "cannot be read. %s",
				 strerror(container->input.error));
	if (first)
		memcpy(start, first, sizeof(start));
	if (start[0] == bswap_64(FILE_MAGIC))
		return error_set(error, EINVAL,
				 "was recorded on a machine of the other byte order");
	if (start[0] != FILE_MAGIC)
		return error_set(error, EINVAL, "is not a perf.data file");
	padded = has_seal_after_header(&container->input);
	container->has_trailer = padded && start[1] == sizeof(struct file_header);
	if (start[1] != PIPE_HEADER_BYTES && !container->has_trailer)
		return open_file_form(container, error);
	input_skip(&container->input, padded ? sizeof(struct file_header) : PIPE_HEADER_BYTES);
	if (check_seal(container) || container->input.error)
		return 0;
	return error_set(error, EINVAL, "is damaged or cut short within its header");
}

void container_close(struct container *container)
{
	input_close(&container->input);
	catalog_free(&container->catalog);
	ZSTD_freeDStream(container->zstd);
	free(container->unpacked);
}

static const struct perf_event_header *stop(struct container *container, const char *damage)
{
	if (!container->damage)
		container->damage = damage;
	container->input.end = container->input.start = container->input.stop = 0;
	container->consumed = container->start = container->stop = 0;
	container->draining = false;
	return NULL;
}

static const struct perf_event_header *aligned(struct container *container, const void *record,
					       size_t size)
{
	return (uintptr_t)record % 8 ? memcpy(container->scratch.words, record, size) : record;
}

static size_t size_of(const void *record)
{
	struct perf_event_header header;

	memcpy(&header, record, sizeof(header));
	return header.size;
}

static const struct perf_event_header *next_unpacked(struct container *container)
{
	while (container->draining || container->stop > container->start) {
		const char *record = container->unpacked + container->start;
		const size_t have = container->stop - container->start;
		const size_t size =
			have >= sizeof(struct perf_event_header) ? size_of(record) : SIZE_MAX;
		ZSTD_outBuffer out = { container->unpacked, INPUT_WINDOW, have };

		if (size < sizeof(struct perf_event_header))
			return stop(container, "has a damaged record");
		if (size <= have) {
			container->start += size;
			return aligned(container, record, size);
		}
		if (!container->draining)
			break;
		memmove(container->unpacked, record, have);
		if (ZSTD_isError(ZSTD_decompressStream(container->zstd, &out, &container->packed)))
			return stop(container, "has damaged compressed data");
		container->start = 0;
		container->stop = out.pos;
		container->draining =
			container->packed.pos < container->packed.size || out.pos == out.size;
	}
	return NULL;
}

/* Only perf reads it. Returns whether it is all there. */
static bool skip_trailer(struct container *container)
{
	struct input *input = &container->input;
	struct bytes first = { input_peek(input, sizeof(struct section)), sizeof(struct section) };
	const uint64_t offset = first.at ? bytes_number(&first, 8) : 0;

	container->has_trailer = false;
	return first.at && input_skip(input, offset + bytes_number(&first, 8) - input->offset);
}

static const struct perf_event_header *next_stored(struct container *container)
{
	struct input *input = &container->input;
	const void *record;
	size_t size;

	if (!input_skip(input, container->consumed) ||
	    (container->finished && container->has_trailer && !skip_trailer(container)))
		return stop(container, "is cut short");
	container->consumed = 0;
	record = input_peek(input, sizeof(struct perf_event_header));
	if (!record)
		return input->stop > input->start || container->stop > container->start ||
				       (container->sealed && !container->finished)
			       ? stop(container, "is cut short")
			       : NULL;
	size = size_of(record);
	if (size < sizeof(struct perf_event_header))
		return stop(container, "has a damaged record");
	record = input_peek(input, size);
	if (!record)
		return stop(container, "is cut short");
	container->consumed = size;
	if (input->offset + size > container->quota->file_bytes)
		container->quota->file_bytes = input->offset + size;
	return aligned(container, record, size);
}

/* The record stays in the input's window until it has been drained. */
static void start_unpacking(struct container *container, const struct perf_event_header *record)
{
	struct bytes body = { container->input.buffer + container->input.start, record->size,
			      false };

	bytes_take(&body, sizeof(*record));
	if (record->type == RECORD_COMPRESSED2)
		body = bytes_take(&body, bytes_number(&body, 8));
	prepare_unpacking(container);
	container->packed = (ZSTD_inBuffer){ body.at, body.left, 0 };
	container->draining = true;
}

/* After a seal, the file holds only frames. Their numbers show if one is missing. */
static void take_frame(struct container *container, const struct perf_event_header *record)
{
	const struct bytes frame = { (const char *)(record + 1), record->size - sizeof(*record),
				     false };

	if (container->finished || record->type != RECORD_COMPRESSED ||
	    (record->misc ^ container->frames++) & FRAME_NUMBER_MASK)
		stop(container, "has a damaged or missing record");
	else if (!unpack_checked(container, frame))
		stop(container, "has damaged compressed data");
	container->finished = record->misc & FRAME_IS_LAST;
}

/* Returns whether the record was only about the file itself. */
static bool digest(struct container *container, const struct perf_event_header *record, bool stored)
{
	const struct bytes whole = { (const char *)record, record->size, false };
	struct bytes body = whole, probe, attr;
	uint64_t size;

	bytes_take(&body, sizeof(*record));
	probe = body;
	switch (record->type) {
	case RECORD_ATTR:
		size = bytes_number(&probe, 8) >> 32;
		attr = bytes_take(&body, MAX(size, PERF_ATTR_SIZE_VER0));
		if (attr.overrun || !catalog_add_event(&container->catalog, attr, body))
			stop(container, "has a damaged list of events");
		return true;
	case RECORD_FEATURE:
		bytes_take(&body, 8);
		catalog_add_feature(&container->catalog, bytes_number(&probe, 8), body);
		return true;
	case RECORD_BUILD_ID:
		catalog_add_build_ids(&container->catalog, whole);
		return true;
	case RECORD_EVENT_UPDATE:
		catalog_update_event(&container->catalog, body);
		return true;
	case RECORD_TRACING_DATA:
	case RECORD_AUXTRACE:
		/* Their data follows them, outside the size in their header. */
		if (stored)
			container->consumed +=
				bytes_number(&body, record->type == RECORD_AUXTRACE ? 8 : 4) &
				INT64_MAX;
		return true;
	case RECORD_COMPRESSED:
	case RECORD_COMPRESSED2:
		if (stored)
			start_unpacking(container, record);
		return true;
	default:
		return false;
	}
}

const struct perf_event_header *container_next(struct container *container)
{
	for (;;) {
		const struct perf_event_header *record;
		bool stored;

		quota_refuse(container->quota, container->catalog.excess);
		if (!quota_holds(container->quota))
			return NULL;
		record = container->zstd ? next_unpacked(container) : NULL;
		stored = !record;
		if (stored)
			record = next_stored(container);
		if (record && stored && container->sealed)
			take_frame(container, record);
		else if (!record || record->type < RECORD_ATTR ||
			 !digest(container, record, stored))
			return record;
	}
}

struct bytes container_ahead(const struct container *container)
{
	const struct input *input = &container->input;
	struct bytes ahead = { input->buffer + input->start, input->stop - input->start, false };

	if (container->zstd)
		return (struct bytes){ container->unpacked + container->start,
				       container->stop - container->start, false };
	bytes_take(&ahead, container->consumed);
	return ahead;
}

void container_pass(struct container *container, size_t size)
{
	if (container->zstd)
		container->start += size;
	else
		container->consumed += size;
}
