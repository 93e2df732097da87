#include "common/symbols/symbols.h"

#include "common/symbols/kallsyms.h"
#include "common/symbols/locate.h"
#include "common/symbols/modules.h"
#include "common/symbols/perfmap.h"
#include "common/symbols/readable.h"
#include "common/symbols/step.h"

#include <unistd.h>

#define SOURCE_FILE_LIMIT ((size_t)16 << 20)
#define SOURCE_LINE_LIMIT 200

struct symbols {
	struct modules modules;
	struct kallsyms kallsyms;
	struct perfmaps perfmaps;
	struct arena answer;
};

struct symbols *symbols_new(bool recorded, const char *symfs)
{
	struct symbols *symbols = xcalloc(1, sizeof(*symbols));

	symbols->modules.recorded = recorded;
	symbols->modules.symfs = symfs;
	return symbols;
}

struct symbols *symbols_new_small(void)
{
	struct symbols *symbols = symbols_new(false, NULL);

	symbols->modules.small = true;
	return symbols;
}

size_t symbols_bytes(const struct symbols *symbols)
{
	return modules_bytes(&symbols->modules) + names_bytes(&symbols->kallsyms.names) +
	       symbols->perfmaps.bytes;
}

const char *symbols_file(const struct mapping *mapping)
{
	return mapping->file ? mapping->file : locate_name(mapping, FOR_CODE);
}

struct file_id symbols_identify(int pid, const struct mapping *mapping)
{
	const char *name = symbols_file(mapping);
	struct file_id id = { 0 };
	struct foreign file;

	if (name && locate_binary(&file, pid, mapping, name)) {
		id = locate_read_id(&file);
		close(file.fd);
	}
	return id;
}

void symbols_free(struct symbols *symbols)
{
	if (!symbols)
		return;
	modules_free(&symbols->modules);
	names_free(&symbols->kallsyms.names);
	perfmaps_free(&symbols->perfmaps);
	arena_free(&symbols->answer);
	free(symbols);
}

static size_t only_function(struct source_line *lines, const char *name)
{
	lines[0] = (struct source_line){ .function = name };
	return name ? 1 : 0;
}

static size_t find_in_module(struct module *module, uint64_t address, struct source_line *lines,
			     size_t most)
{
	const char *symbol = names_find(&module->names, address);
	bool complete = true;
	const size_t count =
		module->lines ? lines_find(module->lines, address, lines, most, &complete) : 0;

	if (!count)
		return only_function(lines, symbol);
	/* DWARF gives a C++ function with internal linkage no qualified name; its symbol does. */
	if (symbol && complete)
		lines[count - 1].function = symbol;
	return count;
}

/* JITs also put code in memfds and shared memory, which show as deleted files. */
static bool may_be_compiled_at_run_time(const struct mapping *mapping)
{
	return mapping && mapping->executable &&
	       (!mapping->inode || mapping->name[0] != '/' || strstr(mapping->name, " (deleted)"));
}

size_t symbols_code(struct symbols *symbols, const struct location *location,
		    struct source_line *lines, size_t most)
{
	const struct mapping *mapping = location->mapping;
	struct module *module = modules_get(&symbols->modules, location->pid, mapping, FOR_CODE);
	uint64_t address = location->address;
	size_t count = 0;

	if (!most || (symbols->modules.recorded && !module))
		return 0;
	if (address_is_kernel(address) && !symbols->modules.recorded)
		count = only_function(lines, kallsyms_find(&symbols->kallsyms, address));
	else if (module && module_code_address(module, mapping, &address))
		count = find_in_module(module, address, lines, most);
	else if (!symbols->modules.recorded && may_be_compiled_at_run_time(mapping))
		return only_function(lines,
				     perfmaps_find(&symbols->perfmaps, location->pid, address));

	arena_reset(&symbols->answer);
	for (size_t i = 0; i < count; i++)
		if (lines[i].function)
			lines[i].function = readable_name(&symbols->answer, lines[i].function);
	return count;
}

/* Turns the address into the file's own. NULL if there is no such code. */
static struct module *find_code(struct symbols *symbols, const struct location *location,
				enum purpose purpose, uint64_t *address)
{
	struct module *module =
		modules_get(&symbols->modules, location->pid, location->mapping, purpose);

	*address = location->address;
	arena_reset(&symbols->answer);
	return module && module_code_address(module, location->mapping, address) ? module : NULL;
}

uint64_t symbols_function_start(struct symbols *symbols, const struct location *location)
{
	uint64_t address;
	const struct module *module = find_code(symbols, location, FOR_CODE, &address);
	const size_t start = module ? spans_find(&module->functions, address) : NO_SPAN;

	return start == NO_SPAN ? 0 : start;
}

/*
 * Without its indentation; NULL if it cannot be had. Another user's program can name any file, so
 * that has to be ours or readable by all. One that has changed since the program was `built` may
 * no longer have that line there.
 */
static const char *read_source_line(const char *root, const struct source_line *line, time_t built,
				    struct arena *text)
{
	AUTO_FREE char *path = NULL;
	AUTO_FREE char *whole = NULL;
	struct foreign file;
	char *rest, *found = NULL;

	if (!line->file || (*line->file != '/' && !line->folder))
		return NULL;
	path = xasprintf("%s/%s", *line->file == '/' ? "" : line->folder, line->file);
	if (!foreign_open(&file, root, path, LINKS_INSIDE_ROOT, SOURCE_FILE_LIMIT))
		return NULL;
	whole = xcalloc((size_t)file.status.st_size + 1, 1);
	rest = (file.status.st_uid == geteuid() || file.status.st_mode & S_IROTH) &&
			       file.status.st_mtime <= built &&
			       read(file.fd, whole, (size_t)file.status.st_size) > 0
		       ? whole
		       : NULL;
	close(file.fd);
	for (int number = 0; number < line->line && (found = strsep(&rest, "\n"));)
		number++;
	if (!found)
		return NULL;
	found += strspn(found, " \t");
	return arena_printf(text, "%.*s", (int)MIN(strcspn(found, "\r"), SOURCE_LINE_LIMIT), found);
}

const char *symbols_source_text(struct symbols *symbols, const struct location *location)
{
	AUTO_FREE char *root = xasprintf("/proc/%d/root", location->pid);
	struct source_line line;
	uint64_t address;
	struct module *module = find_code(symbols, location, FOR_CODE, &address);
	const char *text = NULL;

	if (!module || !find_in_module(module, address, &line, 1))
		return NULL;
	if (!symbols->modules.recorded)
		text = read_source_line(root, &line, module->built, &symbols->answer);
	return text ? text : read_source_line("/", &line, module->built, &symbols->answer);
}

static Dwarf_Die find_field(struct symbols *symbols, const struct location *location,
			    const struct step_reader *reader, struct data_field *field)
{
	uint64_t address;
	struct module *module = find_code(symbols, location, FOR_FIELDS, &address);
	struct typed_place place = { 0 };

	if (module && module->typing && module->machine == reader->machine)
		place = typing_find(module->typing, module->lines, reader, address);
	return type_find_field(place, &symbols->answer, field);
}

struct data_field symbols_field(struct symbols *symbols, const struct location *location,
				const struct step_reader *reader)
{
	struct data_field field;

	find_field(symbols, location, reader, &field);
	return field;
}

size_t symbols_layout(struct symbols *symbols, const struct location *location,
		      const struct step_reader *reader, struct data_field *members, size_t most)
{
	struct data_field field;

	return type_list_members(find_field(symbols, location, reader, &field), members, most);
}

struct call_names symbols_call(struct symbols *symbols, const struct location *location,
			       const struct step_reader *reader)
{
	uint64_t address;
	struct module *module = find_code(symbols, location, FOR_FIELDS, &address);
	const struct call_site *site = NULL;
	struct source_line lines[DEEPEST_INLINING];
	struct call_names names;
	bool complete = true;
	size_t count = 0;

	if (module && module->typing && module->machine == reader->machine)
		site = typing_find_call(module->typing, module->lines, reader, address);
	if (!site)
		return (struct call_names){ 0 };
	names = site->names;
	if (site->constant)
		count = lines_find(module->lines, site->constant, lines, ARRAY_SIZE(lines),
				   &complete);
	if (count && lines[count - 1].function && strstr(lines[count - 1].function, "._omp_fn.")) {
		names.region_file = lines[count - 1].file;
		names.region_line = lines[count - 1].line;
	}
	return names;
}

/* Narrows a COMMON block down to one of its members. */
static void find_in_common(struct symbols *symbols, const struct location *location,
			   struct data_variable *found)
{
	const struct module *module =
		modules_get(&symbols->modules, location->pid, location->mapping, FOR_FIELDS);
	struct variable_location member = { 0 };

	if (module && module->typing)
		member = variables_in_common(typing_globals(module->typing), found->name,
					     found->end - found->start,
					     location->address - found->start);
	if (!member.type.addr || !variable_name(&member))
		return;
	found->name = arena_printf(&symbols->answer, "%.*s", NAME_LIMIT, variable_name(&member));
	found->start += (uint64_t)member.offset;
	found->end = found->start + variable_size(&member);
}

struct data_variable symbols_variable(struct symbols *symbols, const struct location *location)
{
	const struct module *module =
		modules_get(&symbols->modules, location->pid, location->mapping, FOR_VARIABLES);
	uint64_t address = location->address;
	const struct span *span = NULL;
	struct data_variable found;
	const char *symbol;

	if (module && module_data_address(module, location->mapping, &address))
		span = spans_at(&module->names.spans, address);
	arena_reset(&symbols->answer);
	if (!span)
		return (struct data_variable){ 0 };
	symbol = names_find(&module->names, address);
	found = (struct data_variable){ readable_variable(&symbols->answer, symbol),
					location->address - (address - span->start),
					location->address + (span->end - address) };
	if (strchr(symbol, 0)[-1] == '_')
		find_in_common(symbols, location, &found);
	return found;
}
