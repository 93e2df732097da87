#include "common/lookup/archive.h"

#include "common/perfdata/policy_notes.h"
#include "common/util/intmap.h"

#include <inttypes.h>
#include <pthread.h>

static const char *const kinds[] = { [ABOUT_CODE] = "code",
				     [ABOUT_FIELD] = "field",
				     [ABOUT_LAYOUT] = "layout",
				     [ABOUT_VARIABLE] = "variable" };

struct archived_variable {
	uint64_t start, size;
	char *name;
	size_t outer; /* The position of the one that ends last, of this and those before it. */
};

struct archived_variables {
	VEC(struct archived_variable) list;
	struct intmap known; /* By start and size. */
	bool sorted;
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

static void write_lines(json_object *note, const struct answer *answer)
{
	json_object *list = add_array(note, "lines");

	add_number(note, "function_start", (int64_t)answer->function_start);
	vec_each(line, &answer->lines) {
		json_object *item = xcheck(json_object_new_object());

		add_text(item, "function", line->function);
		add_text(item, "file", line->file);
		add_number(item, "line", line->line);
		json_object_array_add(list, item);
	}
}

static void write_fields(json_object *note, const struct answer *answer)
{
	json_object *list = add_array(note, "fields");

	add_text(note, "type", answer->fields.items[0].type);
	vec_each(field, &answer->fields) {
		json_object *item = xcheck(json_object_new_object());

		add_text(item, "name", field->name);
		add_number(item, "offset", (int64_t)field->offset);
		add_number(item, "size", (int64_t)field->size);
		json_object_array_add(list, item);
	}
}

void archive_write(const struct note_writer *writer, const struct question *question,
		   const struct answer *answer)
{
	const struct data_variable *variable = &answer->variable;
	const bool typed = answer->fields.count && answer->fields.items[0].type;
	uint64_t at;
	AUTO_FREE char *where = where_of(question, &at);
	json_object *note;

	if (!answer->lines.count && !answer->function_start && !typed && !variable->name)
		return;
	note = begin_note(kinds[question->subject]);
	add_text(note, "in", where);
	if (variable->name) {
		at -= question->address - variable->start;
		add_number(note, "size", (int64_t)(variable->end - variable->start));
		add_text(note, "name", variable->name);
	} else if (typed) {
		write_fields(note, answer);
	} else {
		write_lines(note, answer);
	}
	if (question->subject != ABOUT_LAYOUT)
		add_number(note, "at", (int64_t)at);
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

static char *copy_text(json_object *note, const char *key)
{
	return peek_text(note, key) ? xstrdup(peek_text(note, key)) : NULL;
}

static void add_variable(struct archive *archive, const char *where, json_object *note)
{
	struct archived_variables *variables = intmap_get(&archive->variables, hash_text(0, where));
	const uint64_t start = (uint64_t)number_at(note, "at"),
		       size = (uint64_t)number_at(note, "size");
	const uint64_t key = hash_mix(hash_mix(0, start), size);

	if (!variables) {
		variables = xcalloc(1, sizeof(*variables));
		intmap_put(&archive->variables, hash_text(0, where), variables);
	}
	if (!peek_text(note, "name") || intmap_get(&variables->known, key))
		return;
	intmap_put_index(&variables->known, key, 0);
	vec_add(&variables->list,
		(struct archived_variable){ start, size, copy_text(note, "name") });
	variables->sorted = false;
}

static void add_name(struct archive *archive, const char *kind, const char *where,
		     json_object *note)
{
	const char *type = strcmp(kind, kinds[ABOUT_LAYOUT]) == 0 ? peek_text(note, "type") : NULL;
	const uint64_t key =
		key_of(kind, where, type ? hash_text(0, type) : (uint64_t)number_at(note, "at"));

	free(intmap_remove(&archive->notes, key));
	intmap_put(&archive->notes, key,
		   xstrdup(json_object_to_json_string_ext(note, JSON_C_TO_STRING_PLAIN)));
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

		if (subject == ABOUT_CODE)
			vec_add(&answer->lines,
				(struct source_line){ copy_text(item, "function"),
						      copy_text(item, "file"),
						      (int)number_at(item, "line") });
		else if (peek_text(note, "type"))
			vec_add(&answer->fields,
				(struct data_field){ copy_text(note, "type"),
						     copy_text(item, "name"),
						     (uint64_t)number_at(item, "offset"),
						     (uint64_t)number_at(item, "size") });
	}
	json_object_put(note);
}

/* Of two that start together, the larger comes first. */
static int compare_variables(const void *a, const void *b)
{
	const struct archived_variable *one = a, *other = b;

	return one->start != other->start ? COMPARE(one->start, other->start)
					  : COMPARE(other->size, one->size);
}

static void sort_variables(struct archived_variables *variables)
{
	struct archived_variable *items = variables->list.items;
	size_t outer = 0;

	vec_sort(&variables->list, compare_variables);
	for (size_t i = 0; i < variables->list.count; i++) {
		if (items[i].start + items[i].size > items[outer].start + items[outer].size)
			outer = i;
		items[i].outer = outer;
	}
	variables->sorted = true;
}

/* NULL if none holds that place. Accepts NULL. */
static const struct archived_variable *find_variable(struct archived_variables *variables,
						     uint64_t at)
{
	const struct archived_variable *found;
	size_t low = 0, high = variables ? variables->list.count : 0;

	if (high && !variables->sorted)
		sort_variables(variables);
	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (variables->list.items[middle].start <= at)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return NULL;
	found = &variables->list.items[low - 1];
	if (at - found->start >= found->size)
		found = &variables->list.items[found->outer];
	return at - found->start < found->size ? found : NULL;
}

static void read_variable(struct archived_variables *variables, uint64_t at, uint64_t address,
			  struct answer *answer)
{
	const struct archived_variable *variable = find_variable(variables, at);
	const uint64_t start = variable ? address - (at - variable->start) : 0;

	if (variable)
		answer->variable = (struct data_variable){ xstrdup(variable->name), start,
							   start + variable->size };
}

static void read_service(json_object *notes, struct answer *answer)
{
	for (size_t i = 0; i < length_of(notes); i++)
		policy_notes_read(&answer->constraints, json_object_array_get_idx(notes, i));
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
	else if (question->subject < ABOUT_VARIABLE)
		read_names(archive, question->subject, where, at, answer);
	for (size_t i = 0; i < question->pid_count && !answer->constraints; i++)
		read_service(intmap_get(&archive->services, (uint32_t)question->pids[i]), answer);
	pthread_mutex_unlock(&archive->lock);
	return answer->lines.count || answer->function_start || answer->fields.count ||
	       answer->variable.name || answer->constraints;
}
