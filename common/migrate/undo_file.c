#include "common/migrate/undo_file.h"

/* A part of each checksum, so that a record of another layout is not misread. */
#define LAYOUT 1

/* The runs follow it, and then the three texts, each with its NUL. */
struct stored_change {
	uint64_t checksum;
	uint64_t serial, step, started, program;
	uint32_t pid, kind, outlives_task, after_pages;
	uint32_t runs, text_bytes;
};

static uint64_t checksum_of(const char *record, size_t size, uint64_t boot)
{
	uint64_t hash = hash_mix(boot, LAYOUT);

	for (size_t i = sizeof(hash); i < size; i++)
		hash = hash_mix(hash, (unsigned char)record[i]);
	return hash;
}

void undo_file_put(FILE *out, const struct change *change, uint64_t boot)
{
	const char *const texts[] = { change->what ?: "", change->before ?: "",
				      change->after ?: "" };
	struct stored_change head = {
		.serial = change->serial,
		.step = change->step,
		.started = change->task.started,
		.program = change->task.program,
		.pid = (uint32_t)change->task.pid,
		.kind = (uint32_t)change->kind,
		.outlives_task = change->outlives_task,
		.after_pages = change->after_pages,
		.runs = (uint32_t)change->runs.list.count,
	};
	struct membuf buffer;
	FILE *record = membuf_open(&buffer);
	AUTO_FREE char *bytes = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		head.text_bytes += (uint32_t)strlen(texts[i]) + 1;
	fwrite(&head, sizeof(head), 1, record);
	vec_each(run, &change->runs.list)
		fwrite(run, sizeof(*run), 1, record);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		fwrite(texts[i], strlen(texts[i]) + 1, 1, record);
	bytes = membuf_close(&buffer);
	head.checksum = checksum_of(bytes, buffer.size, boot);
	memcpy(bytes, &head, sizeof(head));
	fwrite(bytes, buffer.size, 1, out);
}

static const char *take_text(const char **at, const char *end)
{
	const size_t length = strnlen(*at, (size_t)(end - *at));
	char *text = xcheck(strndup(*at, length));

	*at += length + (*at + length < end);
	return text;
}

void undo_file_parse(struct changes *changes, const char *bytes, size_t size, uint64_t boot)
{
	for (struct stored_change head; size >= sizeof(head);) {
		struct change change;
		uint64_t run_bytes, length;
		const char *text;

		memcpy(&head, bytes, sizeof(head));
		run_bytes = (uint64_t)head.runs * sizeof(struct moved_run);
		length = sizeof(head) + run_bytes + head.text_bytes;
		if (length > size || checksum_of(bytes, length, boot) != head.checksum)
			return;
		change = (struct change){
			head.step,
			(int)head.kind,
			{ head.started, head.program, (int)head.pid },
			head.outlives_task,
			head.after_pages,
			.runs.list = { xmemdup(bytes + sizeof(head), run_bytes), head.runs,
				       head.runs },
			.serial = head.serial,
		};
		text = bytes + sizeof(head) + run_bytes;
		bytes += length;
		size -= length;
		change.what = take_text(&text, bytes);
		change.before = take_text(&text, bytes);
		change.after = take_text(&text, bytes);
		vec_add(&changes->list, change);
	}
}
