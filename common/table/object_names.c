#include "common/table/object_names.h"

#include "common/lookup/lookups.h"
#include "common/util/text.h"

/* Further out, callers tell more of when an object was made than of what it is. */
#define PATH_SITES 5
/* Beside those that were sampled: the sites that an object is to be told from. */
#define MOST_UNSAMPLED_PATHS 1024

/* A stack's first lines, without those of the system's libraries, and each only once. */
struct object_path {
	struct site sites[PATH_SITES];
	uint64_t prefixes[PATH_SITES]; /* A hash of the lines up to each. */
	size_t count;
};

/* Stands for several paths that part ways. */
static const struct object_path shared;

bool site_is_of_system(const struct site *site)
{
	static const char *const modules[] = { "libc.so",     "libc-",	     "ld-linux",
					       "libpthread",  "libstdc++",   "libc++",
					       "libgomp",     "libomp",	     "libgfortran",
					       "libjemalloc", "libtcmalloc", "libnumatop",
					       NULL };
	static const char *const folders[] = { "/usr/include/", "/usr/lib/gcc/", "/rustc/", NULL };

	return text_starts_any(basename(site->module), modules) ||
	       text_starts_any(site->file, folders) ||
	       (site->file &&
		(strstr(site->file, "/include/c++/") || strstr(site->file, "/library/alloc/")));
}

static void extend_path(struct object_path *path, const struct named_site *named, uint64_t *lines)
{
	const uint64_t line = named->site.file ? named->line : hash_mix(named->line, named->offset);

	for (size_t i = 0; i < path->count; i++)
		if (lines[i] == line)
			return;
	lines[path->count] = line;
	path->sites[path->count] = named->site;
	path->prefixes[path->count] =
		hash_mix(path->count ? path->prefixes[path->count - 1] : 0, line);
	path->count++;
}

static struct object_path trace_path(struct object_names *names, const struct snap_task *process,
				     const struct stack *stack, bool system_too)
{
	const struct frame *frames = names->table->snapshot->objects.frames.items + stack->first;
	struct object_path path = { 0 };
	uint64_t lines[PATH_SITES];

	for (uint32_t i = 0; i < stack->depth && path.count < PATH_SITES; i++) {
		sites_of_frame(&names->sites, names->table, process, &frames[i]);
		vec_each(named, &names->sites.list)
			if (path.count < PATH_SITES &&
			    (system_too || !site_is_of_system(&named->site)) &&
			    !(named->site.function && strcmp(named->site.function, "_start") == 0))
				extend_path(&path, named, lines);
	}
	return path;
}

static const struct object_path *path_of(struct object_names *names,
					 const struct snap_task *process, uint32_t id)
{
	const struct stack *stack = &names->table->snapshot->objects.stacks.items[id];
	struct object_path *path = intmap_get(&names->paths, id);

	if (path)
		return path;
	path = arena_alloc(names->table->text, sizeof(*path));
	*path = trace_path(names, process, stack, false);
	if (!path->count)
		*path = trace_path(names, process, stack, true);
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
	intmap_clear(&names->objects, NULL);
	vec_free(&names->sites.list);
}

const char *site_brief(const struct table *table, const struct site *site)
{
	return site->file ? arena_printf(table->text, "%s:%d", basename(site->file), site->line)
			  : site->label;
}

struct site object_site(struct object_names *names, const struct snap_task *process, uint32_t stack)
{
	const struct object_path *path = stack ? path_of(names, process, stack) : NULL;

	return path && path->count ? path->sites[0] : (struct site){ 0 };
}

/* By the innermost line that tells it from the others. */
static struct data_object name_allocation(struct object_names *names,
					  const struct snap_task *process, uint32_t stack,
					  enum object_event kind)
{
	const struct object_path *path = path_of(names, process, stack);
	struct data_object object = { .estimated = kind == OBJECT_SMALL };
	size_t at = 0;

	if (!path->count)
		return object;
	for (; at + 1 < path->count &&
	       intmap_get(&names->prefixes, prefix_key(names, process, path->prefixes[at])) ==
		       &shared;
	     at++)
		object.via = object.via ? arena_printf(names->table->text, "%s > %s",
						       path->sites[at].label, object.via)
					: path->sites[at].label;
	object.key = path->prefixes[at];
	object.kind = kind == OBJECT_SMALL ? "small" : kind == OBJECT_MAPPING ? "mapping" : "block";
	object.allocated = path->sites[at];
	object.label = site_brief(names->table, &object.allocated);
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
	return (struct data_object){ hash_text(hash_text(0, area->mapping.file), variable->name),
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
	object->estimated |= use->doubtful;
	object->unreported = unreported && !object->end;
	return object;
}
