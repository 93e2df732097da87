#include "common/perfdata/policy_notes.h"

#define BINDINGS_IN_A_NOTE 128

struct constraints_member {
	const char *key;
	size_t offset;
};

#define MEMBER(key, member)                               \
	{                                                 \
		key, offsetof(struct constraints, member) \
	}

static const struct constraints_member sets[] = {
	MEMBER("affinity", cpuset.affinity),
	MEMBER("cpus", cpuset.cpus),
	MEMBER("parent_mems", cpuset.parent_mems),
	MEMBER("mems", mems),
};

static const struct constraints_member sizes[] = {
	MEMBER("resident", resident), MEMBER("common", common), MEMBER("shared", shared),
	MEMBER("huge", huge),	      MEMBER("room", room),	MEMBER("huge_room", huge_room),
};

static json_object *write_binding(const struct binding *binding)
{
	json_object *item = xcheck(json_object_new_object());

	add_number(item, "start", (int64_t)binding->start);
	add_number(item, "policy", binding->policy);
	add_ids(item, "nodes", &binding->nodes);
	add_number(item, "owner", binding->owner);
	add_number(item, "shared", binding->shared);
	add_number(item, "huge", binding->huge);
	add_number(item, "giant", binding->giant);
	return item;
}

static void write_process(const struct note_writer *writer, const struct constraints *process)
{
	json_object *note = begin_note("policies");

	add_number(note, "pid", process->pid);
	add_number(note, "task", process->task);
	json_object_object_add(note, "own", write_binding(&process->own));
	add_text(note, "cpuset", process->cpuset.folder);
	add_number(note, "pinned_apart", process->cpuset.pinned_apart);
	add_number(note, "pinned_bytes", (int64_t)process->pinned_bytes);
	add_number(note, "move_failed", process->move_failed);
	add_number(note, "has_sockets", process->has_sockets);
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
		add_ids(note, sets[i].key, (const void *)((const char *)process + sets[i].offset));
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		append_bytes(add_array(note, sizes[i].key),
			     (const void *)((const char *)process + sizes[i].offset));
	end_note(writer, note);

	for (size_t first = 0; first < process->bindings.count; first += BINDINGS_IN_A_NOTE) {
		json_object *more = begin_note("bindings"), *list = add_array(more, "bindings");

		for (size_t i = first; i < MIN(first + BINDINGS_IN_A_NOTE, process->bindings.count);
		     i++)
			json_object_array_add(list, write_binding(&process->bindings.items[i]));
		end_note(writer, more);
	}
}

void policy_notes_write(const struct note_writer *writer, const struct service_policies *service)
{
	json_object *end = begin_note("service_end"), *pids = add_array(end, "pids");

	end_note(writer, begin_note("service"));
	write_process(writer, service->constraints);
	vec_each(other, &service->constraints->others)
		write_process(writer, *other);
	for (size_t i = 0; i < service->pid_count; i++)
		append_number(pids, service->pids[i]);
	end_note(writer, end);
}

static void read_ids(struct idset *set, json_object *note, const char *key)
{
	if (peek_text(note, key))
		idset_parse_list(set, peek_text(note, key));
}

static struct binding read_binding(json_object *item)
{
	struct binding binding = {
		.start = (uint64_t)number_at(item, "start"),
		.policy = code_at(item, "policy", POLICY_INTERLEAVED + 1, POLICY_DEFAULT),
		.owner = code_at(item, "owner", POLICY_OF_MAPPING + 1, POLICY_OF_PROCESS),
		.shared = number_at(item, "shared"),
		.huge = number_at(item, "huge"),
		.giant = number_at(item, "giant"),
	};

	read_ids(&binding.nodes, item, "nodes");
	return binding;
}

static struct constraints *read_process(json_object *note)
{
	struct constraints *process = xcalloc(1, sizeof(*process));
	const char *folder = peek_text(note, "cpuset");

	process->pid = (int)number_at(note, "pid");
	process->task = (int)number_at(note, "task");
	process->own = read_binding(json_object_object_get(note, "own"));
	process->cpuset.folder = folder ? xstrdup(folder) : NULL;
	process->cpuset.pinned_apart = number_at(note, "pinned_apart");
	process->pinned_bytes = (uint64_t)number_at(note, "pinned_bytes");
	process->move_failed = number_at(note, "move_failed");
	process->has_sockets = number_at(note, "has_sockets");
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
		read_ids((void *)((char *)process + sets[i].offset), note, sets[i].key);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		read_bytes((void *)((char *)process + sizes[i].offset),
			   json_object_object_get(note, sizes[i].key), 0);
	return process;
}

void policy_notes_read(struct constraints **service, json_object *note)
{
	json_object *list = json_object_object_get(note, "bindings");
	struct constraints *last;

	if (!list && *service)
		vec_add(&(*service)->others, read_process(note));
	else if (!list)
		*service = read_process(note);
	if (!*service)
		return;
	last = (*service)->others.count ? *vec_last(&(*service)->others) : *service;
	for (size_t i = 0; i < length_of(list); i++)
		vec_add(&last->bindings, read_binding(json_object_array_get_idx(list, i)));
}
