/* For notes that hold lists. The readers take any value, since a file may be damaged. */
#pragma once

#include "common/util/idset.h"
#include "common/util/node_bytes.h"

#include <json-c/json.h>

struct note_writer {
	void (*put)(void *context, const char *text);
	void *context;
};

void add_number(json_object *note, const char *key, int64_t number);
void add_text(json_object *note, const char *key, const char *text);
void add_ids(json_object *note, const char *key, const struct idset *set);
json_object *add_array(json_object *note, const char *key);
void append_number(json_object *array, int64_t number);
void append_bytes(json_object *array, const struct node_bytes *bytes);
json_object *begin_note(const char *kind);
void end_note(const struct note_writer *writer, json_object *note);

int64_t as_number(json_object *value);
int64_t number_at(json_object *note, const char *key);
/* A number from 0 to below `limit`, or else `otherwise`. */
int code_at(json_object *note, const char *key, int limit, int otherwise);
const char *peek_text(json_object *note, const char *key);
size_t length_of(json_object *array);
void read_bytes(struct node_bytes *bytes, json_object *array, size_t first);
