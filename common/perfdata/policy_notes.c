#include "common/perfdata/policy_notes.h"

#define BINDINGS_IN_A_NOTE 128

#define POLICIES(...) PART(constraints, __VA_ARGS__)

static const struct note_part process_parts[] = {
	POLICIES("pid", pid),
	POLICIES("task", task),
	POLICIES("pinned_apart", cpuset.pinned_apart),
	POLICIES("pinned_bytes", pinned_bytes),
	POLICIES("transparent_bytes", transparent_bytes),
	POLICIES("allocator", allocator, ALLOCATORS, ALLOCATOR_OTHER),
	POLICIES("has_sockets", has_sockets),
	POLICIES("drop_in", binders.drop_in),
	POLICIES("transient", binders.transient),
	POLICIES("affinity", cpuset.affinity),
	POLICIES("cpus", cpuset.cpus),
	POLICIES("parent_mems", cpuset.parent_mems),
	POLICIES("mems", mems),
	POLICIES("resident", resident),
	POLICIES("common", common),
	POLICIES("shared", shared),
	POLICIES("huge", huge),
	POLICIES("room", room),
	POLICIES("huge_room", huge_room),
	{ 0 },
};

static const struct note_part binding_parts[] = {
	PART(binding, "start", start),
	PART(binding, "policy", policy, POLICY_INTERLEAVED + 1, POLICY_DEFAULT),
	PART(binding, "nodes", nodes),
	PART(binding, "owner", owner, POLICY_OF_MAPPING + 1, POLICY_OF_PROCESS),
	PART(binding, "shared", shared),
	PART(binding, "forked", forked),
	PART(binding, "huge", huge),
	PART(binding, "giant", giant),
	{ 0 },
};

static const struct note_part binder_parts[] = {
	PART(binder, "kind", kind, BINDER_KINDS, BINDER_NONE),
	PART(binder, "setting", setting),
	PART(binder, "place", place),
	{ 0 },
};

static const struct note_part limit_parts[] = {
	PART(cpuset_limit, "folder", folder, .required = true),
	PART(cpuset_limit, "mems", mems),
	PART(cpuset_limit, "manager", manager, CPUSET_MANAGERS, CPUSET_FIXED),
	PART(cpuset_limit, "unit", unit),
	PART(cpuset_limit, "drop_in", drop_in),
	PART(cpuset_limit, "overrides_runtime", overrides_runtime),
	PART(cpuset_limit, "harmful", harmful),
	PART(cpuset_limit, "harm", harm),
	{ 0 },
};

static void add_origins(json_object *note, const struct constraints *process)
{
	json_object *binders = json_add_array(note, "binders"),
		    *limits = json_add_array(note, "limits");

	for (int thing = 0; thing < BOUND_THINGS; thing++)
		add_parts(json_add_object(binders, NULL), binder_parts,
			  &process->binders.of[thing]);
	vec_each(limit, &process->cpuset.limits)
		add_parts(json_add_object(limits, NULL), limit_parts, limit);
}

static void write_process(const struct note_writer *writer, const struct constraints *process)
{
	json_object *note = add_parts(begin_note("policies"), process_parts, process);

	add_parts(json_add_object(note, "own"), binding_parts, &process->own);
	add_origins(note, process);
	end_note(writer, note);

	for (size_t first = 0; first < process->bindings.count; first += BINDINGS_IN_A_NOTE) {
		json_object *more = begin_note("bindings"),
			    *list = json_add_array(more, "bindings");

		for (size_t i = first; i < MIN(first + BINDINGS_IN_A_NOTE, process->bindings.count);
		     i++)
			add_parts(json_add_object(list, NULL), binding_parts,
				  &process->bindings.items[i]);
		end_note(writer, more);
	}
}

void policy_notes_write(const struct note_writer *writer, const struct service_policies *service)
{
	json_object *end = begin_note("service_end"), *pids = json_add_array(end, "pids");

	end_note(writer, begin_note("service"));
	write_process(writer, service->constraints);
	vec_each(other, &service->constraints->others)
		write_process(writer, *other);
	for (size_t i = 0; i < service->pid_count; i++)
		json_add_integer(pids, NULL, service->pids[i]);
	end_note(writer, end);
}

static void read_origins(struct constraints *process, json_object *note)
{
	json_object *binders = json_object_object_get(note, "binders"),
		    *limits = json_object_object_get(note, "limits");

	for (size_t i = 0; i < MIN(length_of(binders), BOUND_THINGS); i++) {
		struct binder *binder = &process->binders.of[i];

		read_parts(binder, binder_parts, json_object_array_get_idx(binders, i), NULL);
		if (!binder->setting)
			binder->kind = BINDER_NONE;
	}
	for (size_t i = 0; i < length_of(limits); i++) {
		vec_add(&process->cpuset.limits, (struct cpuset_limit){ 0 });
		read_parts(vec_last(&process->cpuset.limits), limit_parts,
			   json_object_array_get_idx(limits, i), NULL);
	}
	/* Earlier recordings have only the process's own cgroup. */
	if (!limits && peek_text(note, "cpuset")) {
		vec_add(&process->cpuset.limits,
			(struct cpuset_limit){ xstrdup(peek_text(note, "cpuset")) });
		idset_merge(&process->cpuset.limits.items->mems, &process->mems);
	}
}

static struct constraints *read_process(json_object *note)
{
	struct constraints *process = xcalloc(1, sizeof(*process));

	read_parts(process, process_parts, note, NULL);
	read_parts(&process->own, binding_parts, json_object_object_get(note, "own"), NULL);
	read_origins(process, note);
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
	for (size_t i = 0; i < length_of(list); i++) {
		vec_add(&last->bindings, (struct binding){ 0 });
		read_parts(vec_last(&last->bindings), binding_parts,
			   json_object_array_get_idx(list, i), NULL);
	}
}
