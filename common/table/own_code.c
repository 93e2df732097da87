#include "common/table/own_code.h"

#include "common/symbols/system.h"
#include "common/util/text.h"

/* Without optimisation, the user's call is up to this far out from a container's allocation. */
#define DEEPEST_HOLDER 10

bool site_is_of_system(const struct site *site)
{
	static const char *const shims[] = { "__rust_", "__rdl_", "__rustc", NULL };

	return system_has_module(site->module) || system_has_source(site->file) ||
	       text_starts_any(site->function, shims);
}

bool site_is_fortran(const struct site *site)
{
	const char *suffix = site->file ? strrchr(site->file, '.') : NULL;

	return suffix && strncasecmp(suffix, ".f", 2) == 0;
}

static const struct frame *frames_of(const struct snapshot *snapshot, uint32_t stack)
{
	return snapshot->objects.frames.items + snapshot->objects.stacks.items[stack].first;
}

static const struct snap_area *area_of(const struct snapshot *snapshot, const struct frame *frame)
{
	return &snapshot->areas.items[frame->area];
}

static bool calls_openmp(const struct snapshot *snapshot, uint32_t stack, uint32_t frame)
{
	return frame &&
	       text_starts(basename(area_of(snapshot, &frames_of(snapshot, stack)[frame - 1])
					    ->mapping.name),
			   "libgomp");
}

static bool is_own(const struct snapshot *snapshot, const struct frame *frame)
{
	const struct mapping *mapping = &area_of(snapshot, frame)->mapping;

	return mapping->file && !system_has_module(mapping->name);
}

bool own_code_asks(const struct snapshot *snapshot, uint32_t stack, uint32_t frame, bool allocates)
{
	const struct frame *frames = frames_of(snapshot, stack);
	uint32_t inner = 0;

	for (uint32_t i = 0; allocates && i < frame; i++)
		inner += is_own(snapshot, &frames[i]);
	return ((allocates && inner < DEEPEST_HOLDER) || calls_openmp(snapshot, stack, frame)) &&
	       is_own(snapshot, &frames[frame]);
}

static struct call_names call_in(const struct table *table, const struct snap_task *process,
				 uint32_t stack, uint32_t at, bool allocates)
{
	const struct frame *frame = &frames_of(table->snapshot, stack)[at];
	const struct answer *answer = NULL;

	if (own_code_asks(table->snapshot, stack, at, allocates))
		answer = site_ask(table, ABOUT_CALL, process, area_of(table->snapshot, frame),
				  frame->address);
	return answer ? answer->call : (struct call_names){ 0 };
}

/* Python's perf map has "py::FUNCTION:FILE", and no lines. */
static void read_python_name(struct site *site, struct arena *text)
{
	const char *name =
		site->function && text_starts(site->function, "py::") ? site->function + 4 : NULL;
	const char *colon = name ? strchr(name, ':') : NULL;

	if (!colon)
		return;
	site->label = site->function = arena_printf(text, "%.*s", (int)(colon - name), name);
	site->file = colon + 1;
}

static void add_sites(struct sites *sites, const struct table *table,
		      const struct snap_task *process, uint32_t stack, bool system_too)
{
	AUTO_FREE struct sites inlined = { 0 };

	for (uint32_t i = 0; i < table->snapshot->objects.stacks.items[stack].depth; i++) {
		struct call_names call = call_in(table, process, stack, i, false);

		sites_of_frame(&inlined, table, process, &frames_of(table->snapshot, stack)[i]);
		vec_each(named, &inlined.list) {
			read_python_name(&named->site, table->text);
			if ((!system_too && site_is_of_system(&named->site)) ||
			    (named->site.function && strcmp(named->site.function, "_start") == 0))
				continue;
			if (call.region_file) {
				named->site.file = call.region_file;
				named->site.line = call.region_line;
				named->line = hash_mix(hash_text(named->function, call.region_file),
						       (uint64_t)call.region_line);
				call.region_file = NULL;
			}
			vec_add(&sites->list, *named);
		}
	}
}

void own_sites(struct sites *sites, const struct table *table, const struct snap_task *process,
	       uint32_t stack)
{
	sites->list.count = 0;
	add_sites(sites, table, process, stack, false);
	if (!sites->list.count)
		add_sites(sites, table, process, stack, true);
}

/* Such as std::vector's code, or fftw_malloc() without debug information. */
static bool allocates_for_caller(const struct sites *sites)
{
	vec_each(named, &sites->list) {
		const struct site *site = &named->site;

		if (!site_is_of_system(site) &&
		    (site->file || !site->function || !strcasestr(site->function, "alloc")))
			return false;
	}
	return true;
}

const char *own_variable(struct sites *sites, const struct table *table,
			 const struct snap_task *process, uint32_t stack)
{
	const uint32_t depth = table->snapshot->objects.stacks.items[stack].depth;
	bool from_library = true;

	for (uint32_t i = 0; i < depth; i++) {
		struct call_names call;

		sites_of_frame(sites, table, process, &frames_of(table->snapshot, stack)[i]);
		if (allocates_for_caller(sites)) {
			from_library = true;
			continue;
		}
		call = call_in(table, process, stack, i, true);
		if (from_library && call.receiver)
			return call.receiver;
		if (!call.returned)
			return call.result;
		from_library = false;
	}
	return NULL;
}
