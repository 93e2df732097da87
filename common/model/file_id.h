/* A file's build-id, as far as perf keeps it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FILE_ID_BYTES 20

struct file_id {
	uint8_t bytes[FILE_ID_BYTES]; /* Zero past its size. */
	uint8_t size;		      /* 0 if it is not known. */
};

struct file_id_text {
	char text[2 * FILE_ID_BYTES + 1];
};

struct file_id file_id_of(const void *bytes, size_t size);
/* Older versions of perf pad a short one with zeroes, and do not give its size. */
bool file_id_equal(const struct file_id *a, const struct file_id *b);
struct file_id_text file_id_format(const struct file_id *id);
struct file_id file_id_parse(const char *text);
