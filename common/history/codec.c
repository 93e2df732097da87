#include "common/history/codec.h"

#include "common/util/intmap.h"

#include <endian.h>
#include <math.h>

#define LEAST_ROUNDED 1e5
#define MOST_ROUNDED 1e18

/* What a real number starts with. A whole one is added to the last. */
enum { TAG_NAN, TAG_BITS, TAG_WHOLE };

static uint32_t checksum(const uint8_t *bytes, size_t size)
{
	uint64_t hash = size;

	for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
		uint64_t word = 0;

		memcpy(&word, bytes + at, MIN(size - at, sizeof(word)));
		hash = hash_mix(hash, le64toh(word));
	}
	return htole32((uint32_t)hash);
}

struct codec codec_unpack(const void *blob, size_t size, struct arena *text)
{
	struct codec codec = { .unpacking = true, .damaged = true, .text = text };
	uint32_t sum;

	if (size < sizeof(sum))
		return codec;
	codec.next = blob;
	codec.end = codec.next + size - sizeof(sum);
	memcpy(&sum, codec.end, sizeof(sum));
	codec.damaged = sum != checksum(blob, size - sizeof(sum));
	return codec;
}

static void put_bytes(struct codec *codec, const void *bytes, size_t size)
{
	vec_reserve(&codec->bytes, codec->bytes.count + size + 1);
	memcpy(codec->bytes.items + codec->bytes.count, bytes, size);
	codec->bytes.count += size;
}

void codec_seal(struct codec *codec)
{
	const uint32_t sum = checksum(codec->bytes.items, codec->bytes.count);

	put_bytes(codec, &sum, sizeof(sum));
}

/* Seven bits to a byte, the lowest first. */
static void put_varint(struct codec *codec, uint64_t number)
{
	for (; number > 0x7f; number >>= 7)
		vec_add(&codec->bytes, (uint8_t)(number | 0x80));
	vec_add(&codec->bytes, (uint8_t)number);
}

static uint64_t take_varint(struct codec *codec)
{
	uint64_t number = 0;

	for (int shift = 0; shift < 64 && !codec->damaged && codec->next < codec->end; shift += 7) {
		number |= (uint64_t)(*codec->next & 0x7f) << shift;
		if (!(*codec->next++ & 0x80))
			return number;
	}
	codec->damaged = true;
	return 0;
}

int64_t codec_whole(struct codec *codec, int64_t number, int64_t lowest, int64_t highest)
{
	uint64_t offset;

	if (!codec->unpacking) {
		put_varint(codec, (uint64_t)(CLAMP(number, lowest, highest) - lowest));
		return number;
	}
	offset = take_varint(codec);
	codec->damaged |= offset > (uint64_t)(highest - lowest);
	return codec->damaged ? lowest : lowest + (int64_t)offset;
}

static void put_real(struct codec *codec, double number)
{
	uint64_t bits;

	if (number >= 0 && number < MOST_ROUNDED &&
	    (number >= LEAST_ROUNDED || number == (double)(int64_t)number)) {
		put_varint(codec, TAG_WHOLE + (uint64_t)llround(number));
	} else if (isnan(number)) {
		put_varint(codec, TAG_NAN);
	} else {
		memcpy(&bits, &number, sizeof(bits));
		put_varint(codec, TAG_BITS);
		/* A short fraction ends in zeros, which cost nothing at the top. */
		put_varint(codec, __builtin_bswap64(bits));
	}
}

void codec_real(struct codec *codec, double *number)
{
	uint64_t bits;

	if (!codec->unpacking) {
		put_real(codec, *number);
		return;
	}
	bits = take_varint(codec);
	*number = bits == TAG_NAN ? NAN : (double)(bits - TAG_WHOLE);
	if (bits == TAG_BITS) {
		bits = __builtin_bswap64(take_varint(codec));
		memcpy(number, &bits, sizeof(bits));
	}
}

void codec_reals(struct codec *codec, double *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		codec_real(codec, &numbers[i]);
}

void codec_text(struct codec *codec, const char **text)
{
	size_t size = !codec->unpacking && *text ? strlen(*text) + 1 : 0;

	CODEC_LENGTH(codec, size);
	if (!codec->unpacking) {
		put_bytes(codec, *text ?: "", size);
		return;
	}
	codec->damaged |=
		size && (size > (size_t)(codec->end - codec->next) || codec->next[size - 1]);
	*text = size && !codec->damaged ? arena_copy(codec->text, codec->next, size) : NULL;
	if (*text)
		codec->next += size;
}

void codec_chars(struct codec *codec, char *array, size_t size)
{
	const char *text = array;

	codec_text(codec, &text);
	if (codec->unpacking)
		snprintf(array, size, "%s", text ?: "");
}
