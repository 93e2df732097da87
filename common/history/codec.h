/*
 * Packs numbers and text into a blob, and unpacks them. One function describes both directions: it
 * names each field in turn, and those are only read while packing. A blob is treated as hostile.
 */
#pragma once

#include "common/util/arena.h"

/* A zeroed one packs. */
struct codec {
	VEC(uint8_t) bytes;
	bool unpacking;
	bool damaged; /* From then on, each number is the lowest that it may be. */
	const uint8_t *next, *end;
	struct arena *text;
};

/* Text goes into the arena. It is damaged at once if the checksum is wrong. */
struct codec codec_unpack(const void *blob, size_t size, struct arena *text);
/* Appends the checksum. */
void codec_seal(struct codec *codec);

/* One that is large is rounded to a whole number, which keeps six digits or more. */
void codec_real(struct codec *codec, double *number);
void codec_reals(struct codec *codec, double *numbers, size_t count);
/* It may be NULL. */
void codec_text(struct codec *codec, const char **text);
void codec_chars(struct codec *codec, char *array, size_t size);
int64_t codec_whole(struct codec *codec, int64_t number, int64_t lowest, int64_t highest);

/* For a field of any whole type. */
#define CODEC_RANGE(codec, field, lowest, highest)                                             \
	({                                                                                     \
		const int64_t number_ = codec_whole(codec, (int64_t)(field), lowest, highest); \
		if ((codec)->unpacking)                                                        \
			(field) = (__typeof__(field))number_;                                  \
	})
#define CODEC_COUNT(codec, field) CODEC_RANGE(codec, field, 0, INT64_MAX)
#define CODEC_FLAG(codec, field) CODEC_RANGE(codec, field, 0, 1)
#define CODEC_CHARS(codec, array) codec_chars(codec, array, sizeof(array))
/* For the length of a list. It is no more than the blob can hold. */
#define CODEC_LENGTH(codec, field) \
	CODEC_RANGE(codec, field, 0, (codec)->unpacking ? (codec)->end - (codec)->next : INT64_MAX)
