#include "common/model/file_id.h"

#include "common/util/alloc.h"

struct file_id file_id_of(const void *bytes, size_t size)
{
	struct file_id id = { .size = (uint8_t)MIN(size, FILE_ID_BYTES) };

	memcpy(id.bytes, bytes, id.size);
	return id;
}

bool file_id_equal(const struct file_id *a, const struct file_id *b)
{
	return a->size && b->size && memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

struct file_id_text file_id_format(const struct file_id *id)
{
	struct file_id_text result = { "" };

	for (size_t i = 0; i < MIN(id->size, FILE_ID_BYTES); i++)
		snprintf(result.text + 2 * i, 3, "%02x", id->bytes[i]);
	return result;
}

struct file_id file_id_parse(const char *text)
{
	struct file_id id = { .size = (uint8_t)MIN(strlen(text) / 2, FILE_ID_BYTES) };

	for (size_t i = 0; i < id.size; i++)
		id.bytes[i] =
			(uint8_t)strtoul((char[]){ text[2 * i], text[2 * i + 1], 0 }, NULL, 16);
	return id;
}
