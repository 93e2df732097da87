#include "common/perfdata/inventory_notes.h"

#include "common/perfdata/note_parts.h"

/* Of a list that may be long, so many items go into one note. */
#define ITEMS_IN_A_NOTE 128

#define PROCESS(...) PART(inventory_process, __VA_ARGS__)
#define THREAD(...) PART(inventory_thread, __VA_ARGS__)

static const struct note_part inventory_parts[] = {
	PART(inventory, "time", time),
	PART(inventory, "parts", parts),
	PART(inventory, "hidden_users", hidden_users),
	PART(inventory, "device_problem", device_problem),
	{ 0 },
};

static const struct note_part process_parts[] = {
	PROCESS("pid", pid),
	PROCESS("parent", parent),
	PROCESS("in_scope", in_scope),
	PROCESS("in_kernel", in_kernel),
	PROCESS("name", name, .required = true),
	PROCESS("cgroup", cgroup),
	PROCESS("service", names.service.name, .required = true),
	PROCESS("service_kind", names.service.kind, SERVICE_KINDS, SERVICE_UNKNOWN),
	PROCESS("service_key", names.service.key),
	PROCESS("service_root", names.service.root),
	PROCESS("user", names.user),
	PROCESS("cmdline", names.command_line),
	PROCESS("container", names.container),
	PROCESS("pod", names.pod),
	PROCESS("runs_on", runs_on),
	PROCESS("cpus_allowed", cpus_allowed),
	PROCESS("mems_allowed", mems_allowed),
	PROCESS("policy", policy),
	PROCESS("known", footprint.known),
	PROCESS("estimated", footprint.estimated),
	PROCESS("private", footprint.resident[MEMORY_PRIVATE]),
	PROCESS("shared", footprint.resident[MEMORY_SHARED]),
	PROCESS("file", footprint.resident[MEMORY_FILE]),
	PROCESS("huge", footprint.resident[MEMORY_HUGE]),
	PROCESS("merged", merged_bytes),
	PROCESS("pss_state", footprint.pss_state, PSS_STATES, PSS_UNKNOWN),
	{ 0 },
};

/* These are written only if the Pss is known. */
static const struct note_part pss_parts[] = {
	PROCESS("pss_private", footprint.pss[MEMORY_PRIVATE]),
	PROCESS("pss_shared", footprint.pss[MEMORY_SHARED]),
	PROCESS("pss_file", footprint.pss[MEMORY_FILE]),
	{ 0 },
};

static const struct note_part thread_parts[] = {
	THREAD("tid", tid),
	THREAD("node", node, IDSET_LIMIT, NO_NODE),
	THREAD("is_vcpu", is_vcpu),
	THREAD("running", running),
	THREAD("name", name, .required = true),
	THREAD("policy", policy),
	THREAD("affinity", affinity),
	{ 0 },
};

static const struct note_part segment_parts[] = {
	PART(segment, "key", key),
	PART(segment, "mappers", mappers),
	PART(segment, "estimated", estimated),
	PART(segment, "bytes", bytes),
	{ 0 },
};

static const struct note_part device_parts[] = {
	PART(device, "kind", kind, DEVICE_KINDS, DEVICE_KINDS),
	PART(device, "name", name, .required = true),
	PART(device, "pci", pci),
	PART(device, "driver", driver),
	PART(device, "node", node, IDSET_LIMIT, NO_NODE),
	PART(device, "irq_nodes", irq_nodes),
	PART(device, "users_known", users_known),
	{ 0 },
};

/* Each is an array of the segment's key, the kind of memory, and the bytes on each node. */
static void write_shared_parts(const struct note_writer *writer, const struct footprint *footprint)
{
	for (size_t first = 0; first < footprint->parts.count; first += ITEMS_IN_A_NOTE) {
		json_object *note = begin_note("shared_parts"),
			    *list = json_add_array(note, "parts");

		for (size_t i = first; i < MIN(first + ITEMS_IN_A_NOTE, footprint->parts.count);
		     i++) {
			const struct shared_part *part = &footprint->parts.items[i];
			json_object *item = json_add_array(list, NULL);

			json_add_integer(item, NULL, (int64_t)part->segment);
			json_add_integer(item, NULL, part->kind);
			append_bytes(item, &part->bytes);
		}
		end_note(writer, note);
	}
}

static void write_process(const struct note_writer *writer, const struct inventory_process *process)
{
	json_object *note = add_parts(begin_note("process"), process_parts, process);

	end_note(writer, process->footprint.pss_state ? add_parts(note, pss_parts, process) : note);
	vec_each(thread, &process->threads)
		end_note(writer, add_parts(begin_note("thread"), thread_parts, thread));
	write_shared_parts(writer, &process->footprint);
}

static void write_device(const struct note_writer *writer, const struct device *device)
{
	end_note(writer, add_parts(begin_note("device"), device_parts, device));
	for (size_t first = 0; first < device->users.count; first += ITEMS_IN_A_NOTE) {
		json_object *users = begin_note("device_users"),
			    *list = json_add_array(users, "pids");

		for (size_t i = first; i < MIN(first + ITEMS_IN_A_NOTE, device->users.count); i++)
			json_add_integer(list, NULL, device->users.items[i]);
		end_note(writer, users);
	}
}

void inventory_notes_write(const struct inventory *inventory, const struct privacy *privacy,
			   void (*put)(void *context, const char *text), void *context)
{
	const struct note_writer writer = { put, context };
	AUTO(arena_free) struct arena text = { 0 };

	end_note(&writer, add_parts(begin_note("inventory"), inventory_parts, inventory));
	vec_each(process, &inventory->processes) {
		struct inventory_process told = *process;

		told.names = privacy_filter(privacy, inventory, process, &text);
		/* Of the others, a scan has only listed the name. A recording need not give those
		 * away. */
		if (process->in_scope || process->threads.count)
			write_process(&writer, &told);
	}
	vec_each(segment, &inventory->segments)
		end_note(&writer, add_parts(begin_note("segment"), segment_parts, segment));
	vec_each(device, &inventory->devices)
		write_device(&writer, device);
	end_note(&writer, begin_note("inventory_end"));
}

static void read_shared_parts(struct footprint *footprint, json_object *list)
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

/* Threads, shared parts and users belong to the process or the device before them. */
static void read_item(struct inventory *inventory, const char *kind, json_object *note)
{
	struct inventory_process *process =
		inventory->processes.count ? vec_last(&inventory->processes) : NULL;
	struct arena *text = &inventory->text;

	if (strcmp(kind, "process") == 0) {
		vec_add(&inventory->processes, (struct inventory_process){ 0 });
		read_parts(vec_last(&inventory->processes), process_parts, note, text);
		read_parts(vec_last(&inventory->processes), pss_parts, note, text);
	} else if (strcmp(kind, "thread") == 0 && process) {
		vec_add(&process->threads, (struct inventory_thread){ 0 });
		read_parts(vec_last(&process->threads), thread_parts, note, text);
	} else if (strcmp(kind, "shared_parts") == 0 && process) {
		read_shared_parts(&process->footprint, json_object_object_get(note, "parts"));
	} else if (strcmp(kind, "segment") == 0) {
		vec_add(&inventory->segments, (struct segment){ 0 });
		read_parts(vec_last(&inventory->segments), segment_parts, note, text);
	} else if (strcmp(kind, "device") == 0) {
		vec_add(&inventory->devices, (struct device){ 0 });
		read_parts(vec_last(&inventory->devices), device_parts, note, text);
	} else if (strcmp(kind, "device_users") == 0 && inventory->devices.count) {
		json_object *pids = json_object_object_get(note, "pids");

		for (size_t i = 0; i < length_of(pids); i++)
			vec_add(&vec_last(&inventory->devices)->users,
				(int)as_number(json_object_array_get_idx(pids, i)));
	}
}

struct inventory *inventory_notes_read(struct inventory **partial, json_object *note)
{
	const char *kind = peek_text(note, "note");
	struct inventory *inventory = *partial;

	if (kind && strcmp(kind, "inventory") == 0) {
		inventory_release(inventory);
		*partial = inventory = inventory_new();
		read_parts(inventory, inventory_parts, note, &inventory->text);
	} else if (kind && inventory && strcmp(kind, "inventory_end") == 0) {
		*partial = NULL;
		inventory_sort(inventory);
		return inventory;
	} else if (kind && inventory) {
		read_item(inventory, kind, note);
	}
	return NULL;
}
