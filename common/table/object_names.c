#include "common/table/object_names.h"

#include "common/lookup/lookups.h"
#include "common/model/traces.h"
#include "common/symbols/system.h"

/* Further out, callers tell more of when an object was made than of what it is. */
#define PATH_SITES 5
/* Beside those that were sampled: the sites that an object is to be told from. */
#define MOST_UNSAMPLED_PATHS 1024

/* A stack's first lines, without those of the system's libraries, and each only once. */
struct object_path {
	struct site sites[PATH_SITES];
	uint64_t lines[PATH_SITES];
	uint64_t prefixes[PATH_SITES]; /* A hash of the lines up to each. */
	size_t count;
	uint64_t offset; /* Of the first one's code, in its file. */
};

/* Stands for several paths that part ways. */
static const struct object_path shared;

static void extend_path(struct object_path *path, const struct named_site *named)
{
	const uint64_t line = named->site.file ? named->line : hash_mix(named->line, named->offset);

	for (size_t i = 0; i < path->count; i++)
		if (path->lines[i] == line)
			return;
	path->lines[path->count] = line;
	path->sites[path->count] = named->site;
	path->prefixes[path->count] =
		hash_mix(path->count ? path->prefixes[path->count - 1] : 0, line);
	path->count++;
}

static const struct object_path *path_of(struct object_names *names,
					 const struct snap_task *process, uint32_t id)
{
	struct object_path *path = intmap_get(&names->paths, id);

	if (path)
		return path;
	path = arena_zeroed(names->table->text, sizeof(*path));
	own_sites(&names->sites, names->table, process, id);
	vec_each(named, &names->sites.list)
		if (path->count < PATH_SITES)
			extend_path(path, named);
	if (path->count)
		path->offset = names->sites.list.items[0].offset;
	intmap_put(&names->paths, id, path);
	return path;
}

static uint64_t prefix_key(const struct object_names *names, const struct snap_task *process,
			   uint64_t prefix)
{
	return hash_mix(hash_mix(0, table_owner(names->table, process)), prefix);
}

/* The copy of a stack can end early, so a path does not differ from its own beginning. */
static const struct object_path *merge_paths(const struct object_path *known,
					     const struct object_path *path)
{
	const size_t common = known ? MIN(known->count, path->count) : 0;

	if (!known)
		return path;
	if (!common || known->prefixes[common - 1] != path->prefixes[common - 1])
		return &shared;
	return known->count > common ? known : path;
}

static void note_path(struct object_names *names, const struct snap_task *process, uint32_t stack)
{
	const struct object_path *path;

	if (stack == STACK_NONE || !table_wants_process(names->table, process))
		return;
	path = path_of(names, process, stack);
	for (size_t i = 0; i < path->count; i++) {
		const uint64_t key = prefix_key(names, process, path->prefixes[i]);

		intmap_put(&names->prefixes, key,
			   (void *)merge_paths(intmap_get(&names->prefixes, key), path));
	}
	for (size_t i = 1; i < path->count; i++) {
		const uint64_t key = prefix_key(names, process, path->lines[i]);
		const uint64_t *known = intmap_get(&names->callees, key);

		intmap_put(&names->callees, key,
			   (void *)(!known || *known == path->lines[i - 1] ? &path->lines[i - 1]
									   : shared.lines));
	}
}

void object_names_init(struct object_names *names, const struct table *table)
{
	const struct snapshot *snapshot = table->snapshot;
	size_t limit;

	*names = (struct object_names){ table };
	vec_each(cell, &snapshot->cells[BY_OBJECT])
		note_path(names, cell_process(snapshot, cell),
			  cell_use(snapshot, cell->key.use)->allocated);
	limit = names->paths.count + MOST_UNSAMPLED_PATHS;
	vec_each(holding, &snapshot->objects.holdings)
		if (names->paths.count < limit)
			note_path(names, &snapshot->processes.items[holding->process],
				  holding->allocated);
}

void object_names_free(struct object_names *names)
{
	intmap_clear(&names->paths, NULL);
	intmap_clear(&names->prefixes, NULL);
	intmap_clear(&names->callees, NULL);
	intmap_clear(&names->objects, NULL);
	vec_free(&names->sites.list);
}

const char *site_brief(const struct table *table, const struct site *site)
{
	if (!site->file)
		return site->label;
	return site->line ? arena_printf(table->text, "%s:%d", basename(site->file), site->line)
			  : arena_printf(table->text, "%s:%s", basename(site->file), site->label);
}

/* The file of the code that called the allocator. */
static const char *allocating_module(const struct snapshot *snapshot, uint32_t stack)
{
	const struct frame *first =
		&snapshot->objects.frames.items[snapshot->objects.stacks.items[stack].first];

	return snapshot->areas.items[first->area].mapping.name;
}

/* One line may allocate several: an ALLOCATE statement, or the interpreter for all of a script. */
static void tell_arrays_apart(struct object_names *names, const struct snap_task *process,
			      uint32_t stack, struct data_object *object)
{
	const struct snapshot *snapshot = names->table->snapshot;
	const char *module = allocating_module(snapshot, stack);

	if (object->variable)
		object->key = hash_text(object->key, object->variable);
	else if (site_is_fortran(&object->allocated))
		object->key = hash_mix(object->key, path_of(names, process, stack)->offset);
	if (!traces_are_by_block(module, snapshot->objects.bytes.items[stack]) || object->estimated)
		return;
	object->key = hash_mix(object->key, snapshot->objects.stacks.items[stack].hash);
	if (site_is_of_system(&object->allocated))
		object->label = "numpy array";
}

/* By the innermost line that tells it from the others. */
static struct data_object name_allocation(struct object_names *names,
					  const struct snap_task *process, uint32_t stack,
					  enum object_event kind)
{
	const struct object_path *path = path_of(names, process, stack);
	struct data_object object = { .estimated = kind == OBJECT_SMALL };
	size_t at = 0, own;

	if (!path->count)
		return object;
	object.variable = own_variable(&names->sites, names->table, process, stack);
	while (at + 1 < path->count &&
	       intmap_get(&names->prefixes, prefix_key(names, process, path->prefixes[at])) ==
		       &shared)
		at++;
	/* A function that allocates for several variables is no wrapper, so its line is shown too.
	 */
	own = at;
	while (own && object.variable &&
	       intmap_get(&names->callees, prefix_key(names, process, path->lines[own])) ==
		       shared.lines)
		own--;
	for (size_t i = 0; i < own; i++)
		object.via = i ? arena_printf(names->table->text, "%s > %s", path->sites[i].label,
					      object.via)
			       : path->sites[i].label;
	object.key = path->prefixes[at];
	object.kind = kind == OBJECT_SMALL ? "small" : kind == OBJECT_MAPPING ? "mapping" : "block";
	object.allocated = path->sites[own];
	object.label = site_brief(names->table, &object.allocated);
	if (own < at)
		object.label = arena_printf(names->table->text, "%s < %s", object.label,
					    site_brief(names->table, &path->sites[at]));
	tell_arrays_apart(names, process, stack, &object);
	return object;
}

struct data_object object_of_holding(struct object_names *names, const struct holding *holding)
{
	if (!intmap_get(&names->paths, holding->allocated))
		return (struct data_object){ 0 };
	return name_allocation(names, &names->table->snapshot->processes.items[holding->process],
			       holding->allocated, holding->kind);
}

static struct data_object name_global(const struct table *table, const struct snap_task *process,
				      const struct snap_area *area, uint64_t address)
{
	const struct answer *answer = site_ask(table, ABOUT_VARIABLE, process, area, address);
	const struct data_variable *variable = answer ? &answer->variable : NULL;

	if (!variable || !variable->name)
		return (struct data_object){ 0 };
	/* Static variables, and those of Fortran's modules, may share a name. */
	return (struct data_object){ hash_mix(hash_text(0, area->mapping.file),
					      variable->start - area->mapping.base),
				     "global",
				     variable->name,
				     variable->name,
				     .start = variable->start,
				     .end = variable->end };
}

static struct data_object name_by_touch(struct object_names *names, const struct snap_task *process,
					uint32_t stack)
{
	const struct object_path *path = path_of(names, process, stack);

	/* Generated code without a name says no more than the area does. */
	if (!path->count || (!path->sites[0].function && *path->sites[0].module != '/'))
		return (struct data_object){ 0 };
	return (struct data_object){ hash_mix(1, path->prefixes[0]), "touched",
				     arena_printf(names->table->text, "touched at %s",
						  site_brief(names->table, &path->sites[0])),
				     .estimated = true };
}

const struct data_object *object_of_use(struct object_names *names, const struct cell *cell,
					uint64_t id)
{
	const struct table *table = names->table;
	const struct object_use *use = cell_use(table->snapshot, id);
	const struct snap_task *process = cell_process(table->snapshot, cell);
	const struct snap_area *area = &table->snapshot->areas.items[cell->key.area];
	const uint64_t key = hash_mix(hash_mix(0, process->serial << 32 | cell->key.area), id);
	struct data_object *object = intmap_get(&names->objects, key);
	bool unreported = !process->preloaded;

	if (object)
		return object;
	object = arena_zeroed(table->text, sizeof(*object));
	intmap_put(&names->objects, key, object);
	if (use->allocated)
		*object = name_allocation(names, process, use->allocated, use->kind);
	else if (use->address)
		*object = name_global(table, process, area, use->address);
	/* Go with cgo maps its whole heap there. */
	if (object->allocated.function && strcmp(object->allocated.function, "x_cgo_mmap") == 0) {
		*object = (struct data_object){ 0 };
		unreported = true;
	}
	if (!object->kind && use->touched && strcmp(area->mapping.name, "[stack]") != 0)
		*object = name_by_touch(names, process, use->touched);
	if (!object->kind) {
		object->label = *area->mapping.name ? area->mapping.name : "[anon]";
		object->key = hash_text(2, object->label);
	}
	names->lacks_python |=
		object->allocated.label && system_is_python(object->allocated.module);
	object->estimated |= use->doubtful;
	object->unreported = unreported && !object->end;
	return object;
}

uint64_t object_in_focus(struct object_names *names)
{
	const struct table *table = names->table;
	const uint64_t wanted = table->query.focus.allocation;

	if (!wanted)
		return 0;
	vec_each(cell, &table->snapshot->cells[BY_OBJECT]) {
		const uint32_t stack = cell_use(table->snapshot, cell->key.use)->allocated;

		if (stack && table->snapshot->objects.stacks.items[stack].hash == wanted &&
		    table_wants_cell(table, cell))
			return object_of_use(names, cell, cell->key.use)->key;
	}
	return 0;
}

const char *object_names_hint(const struct object_names *names)
{
	return names->lacks_python ? "To see which of Python's functions made an array, start it "
				     "with -X perf (from 3.12)."
				   : NULL;
}
