#include "common/perfdata/note_parts.h"

#include "common/perfdata/catalog.h"

void add_number(json_object *note, const char *key, int64_t number)
{
	json_object_object_add(note, key, xcheck(json_object_new_int64(number)));
}

void add_text(json_object *note, const char *key, const char *text)
{
	if (text)
		json_object_object_add(note, key, xcheck(json_object_new_string(text)));
}

void add_ids(json_object *note, const char *key, const struct idset *set)
{
	AUTO_FREE char *list = idset_format(set);

	add_text(note, key, list);
}

json_object *add_array(json_object *note, const char *key)
{
	json_object *array = xcheck(json_object_new_array());

	json_object_object_add(note, key, array);
	return array;
}

void append_number(json_object *array, int64_t number)
{
	json_object_array_add(array, xcheck(json_object_new_int64(number)));
}

void append_bytes(json_object *array, const struct node_bytes *bytes)
{
	vec_each(each, &bytes->by_id)
		append_number(array, (int64_t)*each);
}

json_object *begin_note(const char *kind)
{
	json_object *note = xcheck(json_object_new_object());

	add_text(note, "note", kind);
	return note;
}

void end_note(const struct note_writer *writer, json_object *note)
{
	writer->put(writer->context, xcheck((char *)json_object_to_json_string_ext(
					     note, JSON_C_TO_STRING_NOSLASHESCAPE)));
	json_object_put(note);
}

int64_t as_number(json_object *value)
{
	return json_object_is_type(value, json_type_int) ? json_object_get_int64(value) : 0;
}

int64_t number_at(json_object *note, const char *key)
{
	return as_number(json_object_object_get(note, key));
}

int code_at(json_object *note, const char *key, int limit, int otherwise)
{
	const int64_t number = number_at(note, key);

	return number >= 0 && number < limit ? (int)number : otherwise;
}

const char *peek_text(json_object *note, const char *key)
{
	json_object *value = json_object_object_get(note, key);

	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

size_t length_of(json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

void read_bytes(struct node_bytes *bytes, json_object *array, size_t first)
{
	for (size_t i = first; i < MIN(length_of(array), first + CATALOG_NODES_LIMIT); i++)
		node_bytes_add(bytes, i - first,
			       (uint64_t)MAX(as_number(json_object_array_get_idx(array, i)), 0));
}
