#include "common/perfdata/note_parts.h"

#include "common/perfdata/catalog.h"

void add_text(json_object *note, const char *key, const char *text)
{
	if (text)
		json_add_text(note, key, text);
}

void append_bytes(json_object *array, const struct node_bytes *bytes)
{
	vec_each(each, &bytes->by_id)
		json_add_integer(array, NULL, (int64_t)*each);
}

json_object *begin_note(const char *kind)
{
	json_object *note = xcheck(json_object_new_object());

	add_text(note, "note", kind);
	return note;
}

void end_note(const struct note_writer *writer, json_object *note)
{
	writer->put(writer->context, json_serialise(note));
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

json_object *add_parts(json_object *note, const struct note_part *parts, const void *object)
{
	for (const struct note_part *part = parts; part->key; part++) {
		const void *member = (const char *)object + part->offset;
		AUTO_FREE char *ids = part->type == PART_IDS ? idset_format(member) : NULL;

		if (part->type == PART_FLAG)
			json_add_integer(note, part->key, *(const bool *)member);
		else if (part->type == PART_INT)
			json_add_integer(note, part->key, *(const int *)member);
		else if (part->type == PART_UNSIGNED)
			json_add_integer(note, part->key, *(const unsigned int *)member);
		else if (part->type == PART_U64)
			json_add_integer(note, part->key, *(const int64_t *)member);
		else if (part->type == PART_BYTES)
			append_bytes(json_add_array(note, part->key), member);
		else
			add_text(note, part->key, ids ? ids : *(const char *const *)member);
	}
	return note;
}

void read_parts(void *object, const struct note_part *parts, json_object *note, struct arena *text)
{
	for (const struct note_part *part = parts; part->key; part++) {
		void *member = (char *)object + part->offset;
		const char *string = peek_text(note, part->key);
		int64_t number = number_at(note, part->key);

		if (part->limit && (number < 0 || number >= part->limit))
			number = part->otherwise;
		if (part->required && !string)
			string = "";
		if (part->type == PART_FLAG)
			*(bool *)member = number;
		else if (part->type == PART_INT || part->type == PART_UNSIGNED)
			*(int *)member = (int)number;
		else if (part->type == PART_U64)
			*(int64_t *)member = number;
		else if (part->type == PART_BYTES)
			read_bytes(member, json_object_object_get(note, part->key), 0);
		else if (part->type == PART_IDS)
			idset_parse_start(member, string);
		else
			*(char **)member = text ? arena_text(text, string) : xstrdup(string);
	}
}
