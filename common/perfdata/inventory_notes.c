#include "common/perfdata/inventory_notes.h"

#include "common/perfdata/note_parts.h"

/* Of a list that may be long, so many items go into one note. */
#define ITEMS_IN_A_NOTE 128

static const char *const memory_keys[MEMORY_KINDS] = { "private", "shared", "file", "huge" };
static const char *const pss_keys[PSS_KINDS] = { "pss_private", "pss_shared", "pss_file" };

static void write_thread(const struct note_writer *writer, const struct inventory_thread *thread)
{
	json_object *note = begin_note("thread");

	add_number(note, "tid", thread->tid);
	add_number(note, "node", thread->node);
	add_number(note, "is_vcpu", thread->is_vcpu);
	add_number(note, "running", thread->running);
	add_text(note, "name", thread->name);
	add_text(note, "policy", thread->policy);
	add_ids(note, "affinity", &thread->affinity);
	end_note(writer, note);
}

/* Each is an array of the segment's key, the kind of memory, and the bytes on each node. */
static void write_parts(const struct note_writer *writer, const struct footprint *footprint)
{
	for (size_t first = 0; first < footprint->parts.count; first += ITEMS_IN_A_NOTE) {
		json_object *note = begin_note("shared_parts"), *list = add_array(note, "parts");

		for (size_t i = first; i < MIN(first + ITEMS_IN_A_NOTE, footprint->parts.count);
		     i++) {
			const struct shared_part *part = &footprint->parts.items[i];
			json_object *item = xcheck(json_object_new_array());

			append_number(item, (int64_t)part->segment);
			append_number(item, part->kind);
			append_bytes(item, &part->bytes);
			json_object_array_add(list, item);
		}
		end_note(writer, note);
	}
}

static void write_process(const struct note_writer *writer, const struct inventory_process *process,
			  const struct process_names *names)
{
	json_object *note = begin_note("process");

	add_number(note, "pid", process->pid);
	add_number(note, "parent", process->parent);
	add_number(note, "in_scope", process->in_scope);
	add_number(note, "in_kernel", process->in_kernel);
	add_text(note, "name", process->name);
	add_text(note, "cgroup", process->cgroup);
	add_text(note, "service", names->service.name);
	add_number(note, "service_kind", names->service.kind);
	add_number(note, "service_key", (int64_t)names->service.key);
	add_number(note, "service_root", names->service.root);
	add_text(note, "user", names->user);
	add_text(note, "cmdline", names->command_line);
	add_text(note, "container", names->container);
	add_text(note, "pod", names->pod);
	add_ids(note, "runs_on", &process->runs_on);
	add_ids(note, "cpus_allowed", &process->cpus_allowed);
	add_ids(note, "mems_allowed", &process->mems_allowed);
	add_text(note, "policy", process->policy);
	add_number(note, "known", process->footprint.known);
	add_number(note, "estimated", process->footprint.estimated);
	for (int kind = 0; kind < MEMORY_KINDS; kind++)
		append_bytes(add_array(note, memory_keys[kind]),
			     &process->footprint.resident[kind]);
	add_number(note, "pss_state", process->footprint.pss_state);
	for (int kind = 0; process->footprint.pss_state && kind < PSS_KINDS; kind++)
		append_bytes(add_array(note, pss_keys[kind]), &process->footprint.pss[kind]);
	end_note(writer, note);
	vec_each(thread, &process->threads)
		write_thread(writer, thread);
	write_parts(writer, &process->footprint);
}

static void write_segment(const struct note_writer *writer, const struct segment *segment)
{
	json_object *note = begin_note("segment");

	add_number(note, "key", (int64_t)segment->key);
	add_number(note, "mappers", segment->mappers);
	add_number(note, "estimated", segment->estimated);
	append_bytes(add_array(note, "bytes"), &segment->bytes);
	end_note(writer, note);
}

static void write_device(const struct note_writer *writer, const struct device *device)
{
	json_object *note = begin_note("device");

	add_number(note, "kind", device->kind);
	add_text(note, "name", device->name);
	add_text(note, "pci", device->pci);
	add_text(note, "driver", device->driver);
	add_number(note, "node", device->node);
	add_ids(note, "irq_nodes", &device->irq_nodes);
	add_number(note, "users_known", device->users_known);
	end_note(writer, note);
	for (size_t first = 0; first < device->users.count; first += ITEMS_IN_A_NOTE) {
		json_object *users = begin_note("device_users"), *list = add_array(users, "pids");

		for (size_t i = first; i < MIN(first + ITEMS_IN_A_NOTE, device->users.count); i++)
			append_number(list, device->users.items[i]);
		end_note(writer, users);
	}
}

/* Of the other processes, a scan has only listed the name. A recording need not give those away. */
static bool was_read(const struct inventory_process *process)
{
	return process->in_scope || process->threads.count;
}

void inventory_notes_write(const struct inventory *inventory, const struct privacy *privacy,
			   void (*put)(void *context, const char *text), void *context)
{
	const struct note_writer writer = { put, context };
	json_object *note = begin_note("inventory");
	struct arena text = { 0 };

	add_number(note, "time", (int64_t)inventory->time);
	add_number(note, "parts", inventory->parts);
	add_number(note, "hidden_users", inventory->hidden_users);
	add_text(note, "device_problem", inventory->device_problem);
	end_note(&writer, note);
	vec_each(process, &inventory->processes) {
		const struct process_names names =
			privacy_filter(privacy, inventory, process, &text);

		if (was_read(process))
			write_process(&writer, process, &names);
	}
	arena_free(&text);
	vec_each(segment, &inventory->segments)
		write_segment(&writer, segment);
	vec_each(device, &inventory->devices)
		write_device(&writer, device);
	end_note(&writer, begin_note("inventory_end"));
}

static const char *text_at(struct inventory *inventory, json_object *note, const char *key)
{
	const char *text = peek_text(note, key);

	return text ? arena_text(&inventory->text, text) : NULL;
}

/* Never NULL. */
static const char *name_at(struct inventory *inventory, json_object *note, const char *key)
{
	return peek_text(note, key) ? text_at(inventory, note, key) : "";
}

static void read_process(struct inventory *inventory, json_object *note)
{
	struct inventory_process process = {
		.pid = (int)number_at(note, "pid"),
		.parent = (int)number_at(note, "parent"),
		.in_scope = number_at(note, "in_scope"),
		.in_kernel = number_at(note, "in_kernel"),
		.name = name_at(inventory, note, "name"),
		.cgroup = text_at(inventory, note, "cgroup"),
		.names = { .service = { code_at(note, "service_kind", SERVICE_KINDS,
						SERVICE_UNKNOWN),
					(uint64_t)number_at(note, "service_key"),
					(int)number_at(note, "service_root"),
					name_at(inventory, note, "service") },
			   .user = text_at(inventory, note, "user"),
			   .command_line = text_at(inventory, note, "cmdline"),
			   .container = text_at(inventory, note, "container"),
			   .pod = text_at(inventory, note, "pod") },
		.policy = text_at(inventory, note, "policy"),
		.footprint = { number_at(note, "known"), number_at(note, "estimated") },
	};

	idset_parse_start(&process.runs_on, peek_text(note, "runs_on"));
	idset_parse_start(&process.cpus_allowed, peek_text(note, "cpus_allowed"));
	idset_parse_start(&process.mems_allowed, peek_text(note, "mems_allowed"));
	for (int kind = 0; kind < MEMORY_KINDS; kind++)
		read_bytes(&process.footprint.resident[kind],
			   json_object_object_get(note, memory_keys[kind]), 0);
	process.footprint.pss_state = code_at(note, "pss_state", PSS_STATES, PSS_UNKNOWN);
	for (int kind = 0; kind < PSS_KINDS; kind++)
		read_bytes(&process.footprint.pss[kind],
			   json_object_object_get(note, pss_keys[kind]), 0);
	vec_add(&inventory->processes, process);
}

static void read_thread(struct inventory *inventory, json_object *note)
{
	struct inventory_thread thread = { .tid = (int)number_at(note, "tid"),
					   .node = code_at(note, "node", IDSET_LIMIT, NO_NODE),
					   .is_vcpu = number_at(note, "is_vcpu"),
					   .running = number_at(note, "running"),
					   .name = name_at(inventory, note, "name"),
					   .policy = text_at(inventory, note, "policy") };

	idset_parse_start(&thread.affinity, peek_text(note, "affinity"));
	vec_add(&vec_last(&inventory->processes)->threads, thread);
}

static void read_parts(struct footprint *footprint, json_object *list)
{
	for (size_t i = 0; i < length_of(list); i++) {
		json_object *item = json_object_array_get_idx(list, i);
		const int64_t kind =
			length_of(item) >= 2 ? as_number(json_object_array_get_idx(item, 1)) : -1;
		struct shared_part part = { 0 };

		if (kind < 0 || kind >= MEMORY_KINDS)
			continue;
		part.segment = (uint64_t)as_number(json_object_array_get_idx(item, 0));
		part.kind = (enum memory_kind)kind;
		read_bytes(&part.bytes, item, 2);
		vec_add(&footprint->parts, part);
	}
}

static void read_segment(struct inventory *inventory, json_object *note)
{
	struct segment segment = { .key = (uint64_t)number_at(note, "key"),
				   .mappers = (unsigned int)number_at(note, "mappers"),
				   .estimated = number_at(note, "estimated") };

	read_bytes(&segment.bytes, json_object_object_get(note, "bytes"), 0);
	vec_add(&inventory->segments, segment);
}

static void read_device(struct inventory *inventory, json_object *note)
{
	struct device device = { .kind = code_at(note, "kind", DEVICE_KINDS, DEVICE_KINDS),
				 .name = name_at(inventory, note, "name"),
				 .pci = text_at(inventory, note, "pci"),
				 .driver = text_at(inventory, note, "driver"),
				 .node = code_at(note, "node", IDSET_LIMIT, NO_NODE),
				 .users_known = number_at(note, "users_known") };

	idset_parse_start(&device.irq_nodes, peek_text(note, "irq_nodes"));
	vec_add(&inventory->devices, device);
}

static void read_users(struct device *device, json_object *list)
{
	for (size_t i = 0; i < length_of(list); i++)
		vec_add(&device->users, (int)as_number(json_object_array_get_idx(list, i)));
}

/* Threads, shared parts and users belong to the process or the device before them. */
static void read_item(struct inventory *inventory, const char *kind, json_object *note)
{
	if (strcmp(kind, "process") == 0)
		read_process(inventory, note);
	else if (strcmp(kind, "thread") == 0 && inventory->processes.count)
		read_thread(inventory, note);
	else if (strcmp(kind, "shared_parts") == 0 && inventory->processes.count)
		read_parts(&vec_last(&inventory->processes)->footprint,
			   json_object_object_get(note, "parts"));
	else if (strcmp(kind, "segment") == 0)
		read_segment(inventory, note);
	else if (strcmp(kind, "device") == 0)
		read_device(inventory, note);
	else if (strcmp(kind, "device_users") == 0 && inventory->devices.count)
		read_users(vec_last(&inventory->devices), json_object_object_get(note, "pids"));
}

struct inventory *inventory_notes_read(struct inventory **partial, json_object *note)
{
	const char *kind = peek_text(note, "note");
	struct inventory *inventory = *partial;

	if (kind && strcmp(kind, "inventory") == 0) {
		inventory_release(inventory);
		*partial = inventory = inventory_new();
		inventory->time = (uint64_t)number_at(note, "time");
		inventory->parts = (unsigned int)number_at(note, "parts");
		inventory->hidden_users = (unsigned int)number_at(note, "hidden_users");
		inventory->device_problem = text_at(inventory, note, "device_problem");
	} else if (kind && inventory && strcmp(kind, "inventory_end") == 0) {
		*partial = NULL;
		inventory_sort(inventory);
		return inventory;
	} else if (kind && inventory) {
		read_item(inventory, kind, note);
	}
	return NULL;
}
