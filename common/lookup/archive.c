#include "common/lookup/archive.h"

#include "common/symbols/spans.h"

#include "common/perfdata/policy_notes.h"

#include <inttypes.h>
#include <pthread.h>

static const char *const kinds[] = { [ABOUT_CODE] = "code",
				     [ABOUT_FIELD] = "field",
				     [ABOUT_LAYOUT] = "layout",
				     [ABOUT_CALL] = "call",
				     [ABOUT_VARIABLE] = "variable" };

struct archived_variable {
	uint64_t start, size;
	char *name;
};

struct archived_variables {
	VEC(struct archived_variable) list;
	struct intmap known; /* By start and size. */
	struct spans spans;  /* Positions in the list; empty until that is sorted. */
};

struct archive {
	pthread_mutex_t lock;
	struct intmap notes;	 /* Their text, which takes far less room than their objects. */
	struct intmap variables; /* Of struct archived_variables, by file. */
	struct intmap services;	 /* By pid: an array of the notes of its service. */
	json_object *service;	 /* The one that is being read. */
};

/* A place in a file is the same in every process that maps it. The caller frees it. */
static char *where_of(const struct question *question, uint64_t *at)
{
	const struct mapping *mapping = &question->mapping;

	*at = question->address;
	if (!mapping->name)
		return xstrdup("kernel");
	if (!mapping->id.size && !mapping->inode)
		return xasprintf("pid %d", question->pid);
	*at -= question->subject == ABOUT_VARIABLE ? mapping->base
						   : mapping->start - mapping->offset;
	if (mapping->id.size)
		return xstrdup(file_id_format(&mapping->id).text);
	return xasprintf("%" PRIu32 ":%" PRIu64 " %s", mapping->device, mapping->inode,
			 mapping->name);
}

static const struct note_part line_parts[] = {
	PART(source_line, "function", function),
	PART(source_line, "file", file),
	PART(source_line, "line", line),
	{ 0 },
};

static const struct note_part field_parts[] = {
	PART(data_field, "name", name),
	PART(data_field, "offset", offset),
	PART(data_field, "size", size),
	{ 0 },
};

static const struct note_part call_parts[] = {
	PART(call_names, "result", result),	      PART(call_names, "receiver", receiver),
	PART(call_names, "returned", returned),	      PART(call_names, "region_file", region_file),
	PART(call_names, "region_line", region_line), { 0 },
};

static bool tells_of_call(const struct answer *answer)
{
	const struct call_names *call = &answer->call;

	return call->result || call->receiver || call->returned || call->region_file;
}

void archive_write(const struct note_writer *writer, const struct question *question,
		   const struct answer *answer)
{
	const struct data_variable *variable = &answer->variable;
	const bool typed = answer->fields.count && answer->fields.items[0].type;
	uint64_t at;
	AUTO_FREE char *where = where_of(question, &at);
	json_object *note;

	if (!answer->lines.count && !answer->function_start && !typed && !variable->name &&
	    !tells_of_call(answer))
		return;
	note = begin_note(kinds[question->subject]);
	add_text(note, "in", where);
	if (variable->name) {
		at -= question->address - variable->start;
		json_add_integer(note, "size", (int64_t)(variable->end - variable->start));
		add_text(note, "name", variable->name);
	} else if (tells_of_call(answer)) {
		add_parts(note, call_parts, &answer->call);
	} else if (typed) {
		json_object *list = json_add_array(note, "fields");

		add_text(note, "type", answer->fields.items[0].type);
		vec_each(field, &answer->fields)
			add_parts(json_add_object(list, NULL), field_parts, field);
	} else {
		json_object *list = json_add_array(note, "lines");

		json_add_integer(note, "function_start", (int64_t)answer->function_start);
		vec_each(line, &answer->lines)
			add_parts(json_add_object(list, NULL), line_parts, line);
	}
	if (question->subject != ABOUT_LAYOUT)
		json_add_integer(note, "at", (int64_t)at);
	end_note(writer, note);
}

struct archive *archive_new(void)
{
	struct archive *archive = xcalloc(1, sizeof(*archive));

	pthread_mutex_init(&archive->lock, NULL);
	return archive;
}

static void free_variables(void *object)
{
	struct archived_variables *variables = object;

	vec_each(variable, &variables->list)
		free(variable->name);
	vec_free(&variables->list);
	intmap_clear(&variables->known, NULL);
	spans_free(&variables->spans);
	free(variables);
}

static void free_notes(void *notes)
{
	json_object_put(notes);
}

void archive_free(struct archive *archive)
{
	if (!archive)
		return;
	intmap_clear(&archive->notes, free);
	intmap_clear(&archive->variables, free_variables);
	intmap_clear(&archive->services, free_notes);
	json_object_put(archive->service);
	pthread_mutex_destroy(&archive->lock);
	free(archive);
}

static uint64_t key_of(const char *kind, const char *where, uint64_t at)
{
	return hash_mix(hash_text(hash_text(0, kind), where), at);
}

static void add_variable(struct archive *archive, const char *where, json_object *note)
{
	struct archived_variables *variables =
		intmap_obtain(&archive->variables, hash_text(0, where), sizeof(*variables), NULL);
	const uint64_t start = (uint64_t)number_at(note, "at"),
		       size = (uint64_t)number_at(note, "size");
	const char *name = peek_text(note, "name");

	if (!name || !intmap_add(&variables->known, HASH_WORDS(0, start, size)))
		return;
	vec_add(&variables->list, (struct archived_variable){ start, size, xstrdup(name) });
	spans_free(&variables->spans);
}

static void add_name(struct archive *archive, const char *kind, const char *where,
		     json_object *note)
{
	const char *type = strcmp(kind, kinds[ABOUT_LAYOUT]) == 0 ? peek_text(note, "type") : NULL;
	const uint64_t key =
		key_of(kind, where, type ? hash_text(0, type) : (uint64_t)number_at(note, "at"));

	free(intmap_remove(&archive->notes, key));
	intmap_put(&archive->notes, key, xstrdup(json_serialise(note)));
}

/* Only a service whose notes are all there counts: a missing binding would change the advice. */
static void add_to_service(struct archive *archive, const char *kind, json_object *note)
{
	json_object *pids = json_object_object_get(note, "pids"), *copy = NULL;

	if (strcmp(kind, "service") == 0) {
		json_object_put(archive->service);
		archive->service = xcheck(json_object_new_array());
	} else if (archive->service &&
		   (strcmp(kind, "policies") == 0 || strcmp(kind, "bindings") == 0)) {
		json_object_deep_copy(note, &copy, NULL);
		json_object_array_add(archive->service, copy);
	} else if (archive->service && strcmp(kind, "service_end") == 0) {
		for (size_t i = 0; i < length_of(pids); i++) {
			const uint32_t pid =
				(uint32_t)as_number(json_object_array_get_idx(pids, i));

			json_object_put(intmap_remove(&archive->services, pid));
			intmap_put(&archive->services, pid, json_object_get(archive->service));
		}
		json_object_put(archive->service);
		archive->service = NULL;
	}
}

void archive_add(void *context, json_object *note)
{
	struct archive *archive = context;
	const char *kind = peek_text(note, "note"), *where = peek_text(note, "in");

	if (!kind)
		return;
	pthread_mutex_lock(&archive->lock);
	if (!where)
		add_to_service(archive, kind, note);
	else if (strcmp(kind, kinds[ABOUT_VARIABLE]) == 0)
		add_variable(archive, where, note);
	else
		add_name(archive, kind, where, note);
	pthread_mutex_unlock(&archive->lock);
}

/* The caller puts it. */
static json_object *find_note(const struct archive *archive, enum subject subject,
			      const char *where, uint64_t at)
{
	const char *text = intmap_get(&archive->notes, key_of(kinds[subject], where, at));

	return text ? json_tokener_parse(text) : NULL;
}

static void read_names(const struct archive *archive, enum subject subject, const char *where,
		       uint64_t at, struct answer *answer)
{
	json_object *note =
		find_note(archive, subject == ABOUT_CODE ? ABOUT_CODE : ABOUT_FIELD, where, at);
	json_object *list;

	if (subject == ABOUT_LAYOUT && note) {
		const char *type = peek_text(note, "type");
		json_object *layout =
			type ? find_note(archive, subject, where, hash_text(0, type)) : NULL;

		json_object_put(note);
		note = layout;
	}
	list = json_object_object_get(note, subject == ABOUT_CODE ? "lines" : "fields");
	answer->function_start = (uint64_t)number_at(note, "function_start");
	for (size_t i = 0; i < length_of(list); i++) {
		json_object *item = json_object_array_get_idx(list, i);

		if (subject == ABOUT_CODE) {
			vec_add(&answer->lines, (struct source_line){ 0 });
			read_parts(vec_last(&answer->lines), line_parts, item, NULL);
		} else if (peek_text(note, "type")) {
			vec_add(&answer->fields,
				(struct data_field){ xstrdup(peek_text(note, "type")) });
			read_parts(vec_last(&answer->fields), field_parts, item, NULL);
		}
	}
	json_object_put(note);
}

static void read_call(const struct archive *archive, const char *where, uint64_t at,
		      struct answer *answer)
{
	json_object *note = find_note(archive, ABOUT_CALL, where, at);

	if (note)
		read_parts(&answer->call, call_parts, note, NULL);
	json_object_put(note);
}

/* Of two that start together, the larger comes first. */
static int compare_variables(const void *a, const void *b)
{
	const struct archived_variable *one = a, *other = b;

	return COMPARE(one->start, other->start) ?: COMPARE(other->size, one->size);
}

static void sort_variables(struct archived_variables *variables)
{
	vec_sort(&variables->list, compare_variables);
	vec_each(each, &variables->list)
		spans_add(&variables->spans, each->start, each->start + each->size,
			  (size_t)(each - variables->list.items));
	spans_seal(&variables->spans);
}

static void read_variable(struct archived_variables *variables, uint64_t at, uint64_t address,
			  struct answer *answer)
{
	const struct archived_variable *found;

	if (variables && !variables->spans.list.count)
		sort_variables(variables);
	if (!variables || !spans_at(&variables->spans, at))
		return;
	found = &variables->list.items[spans_find(&variables->spans, at)];
	address -= at - found->start;
	answer->variable =
		(struct data_variable){ xstrdup(found->name), address, address + found->size };
}

bool archive_answer(struct archive *archive, const struct question *question, struct answer *answer)
{
	uint64_t at;
	AUTO_FREE char *where = where_of(question, &at);

	if (!archive || question->subject == ABOUT_SOURCE_TEXT)
		return false;
	pthread_mutex_lock(&archive->lock);
	if (question->subject == ABOUT_VARIABLE)
		read_variable(intmap_get(&archive->variables, hash_text(0, where)), at,
			      question->address, answer);
	else if (question->subject == ABOUT_CALL)
		read_call(archive, where, at, answer);
	else if (question->subject < ABOUT_VARIABLE)
		read_names(archive, question->subject, where, at, answer);
	for (size_t i = 0; i < question->pid_count && !answer->constraints; i++) {
		json_object *notes = intmap_get(&archive->services, (uint32_t)question->pids[i]);

		for (size_t note = 0; note < length_of(notes); note++)
			policy_notes_read(&answer->constraints,
					  json_object_array_get_idx(notes, note));
	}
	pthread_mutex_unlock(&archive->lock);
	return answer->lines.count || answer->function_start || answer->fields.count ||
	       tells_of_call(answer) || answer->variable.name || answer->constraints;
}
