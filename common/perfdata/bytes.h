/* Reading untrusted bytes at any alignment. Past the end everything reads as zero or empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct bytes {
	const char *at;
	size_t left;
	bool overrun;
};

static inline struct bytes bytes_take(struct bytes *bytes, uint64_t size)
{
	const struct bytes part = { bytes->at, size <= bytes->left ? size : 0, size > bytes->left };

	bytes->overrun |= part.overrun;
	bytes->at += part.left;
	bytes->left = part.overrun ? 0 : bytes->left - size;
	return part;
}

static inline uint64_t bytes_number(struct bytes *bytes, size_t size)
{
	const struct bytes part = bytes_take(bytes, size);
	uint64_t number = 0;

	if (part.left)
		memcpy(&number, part.at, part.left);
	return number;
}

/* "" unless it ends within the bytes. */
static inline const char *bytes_as_text(struct bytes bytes)
{
	return bytes.left && memchr(bytes.at, 0, bytes.left) ? bytes.at : "";
}

/* perf's strings: a 32-bit length that includes the padding. */
static inline const char *bytes_string(struct bytes *bytes)
{
	return bytes_as_text(bytes_take(bytes, bytes_number(bytes, 4)));
}
