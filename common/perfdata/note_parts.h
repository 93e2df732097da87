/* For notes that hold lists. The readers take any value, since a file may be damaged. */
#pragma once

#include "common/util/arena.h"
#include "common/util/idset.h"
#include "common/util/json.h"
#include "common/util/node_bytes.h"

struct note_writer {
	void (*put)(void *context, const char *text);
	void *context;
};

enum part_type { PART_FLAG, PART_INT, PART_UNSIGNED, PART_U64, PART_TEXT, PART_IDS, PART_BYTES };

/* A member of a struct, and its key in a note. A list of these ends with a zeroed one. */
struct note_part {
	const char *key;
	enum part_type type;
	size_t offset;
	int limit, otherwise; /* With a limit, a number that is not from 0 to below it is
				 `otherwise`. */
	bool required;	      /* Of a text: it is "" and not NULL if the note lacks it. */
};

/* clang-format off */
#define PART(tag, key, member, ...) { key, _Generic(((struct tag *)0)->member, \
	bool: PART_FLAG, int: PART_INT, unsigned int: PART_UNSIGNED, uint64_t: PART_U64, \
	char *: PART_TEXT, const char *: PART_TEXT, struct idset: PART_IDS, \
	struct node_bytes: PART_BYTES), offsetof(struct tag, member), __VA_ARGS__ }
/* clang-format on */

/* Adds the members of `object` to the note, and returns that. */
json_object *add_parts(json_object *note, const struct note_part *parts, const void *object);
/* Into a zeroed object. Texts go into the arena; with none, the caller frees each. */
void read_parts(void *object, const struct note_part *parts, json_object *note, struct arena *text);

/* Leaves the key out if there is no text. */
void add_text(json_object *note, const char *key, const char *text);
void append_bytes(json_object *array, const struct node_bytes *bytes);
json_object *begin_note(const char *kind);
void end_note(const struct note_writer *writer, json_object *note);

int64_t as_number(json_object *value);
int64_t number_at(json_object *note, const char *key);
const char *peek_text(json_object *note, const char *key);
size_t length_of(json_object *array);
void read_bytes(struct node_bytes *bytes, json_object *array, size_t first);
