#include "common/symbols/symbols.h"

#include "common/symbols/kallsyms.h"
#include "common/symbols/locate.h"
#include "common/symbols/modules.h"
#include "common/symbols/perfmap.h"
#include "common/symbols/readable.h"

#include <unistd.h>

struct symbols {
	struct modules modules;
	struct kallsyms kallsyms;
	struct perfmaps perfmaps;
	struct arena answer;
};

struct symbols *symbols_new(void)
{
	return xcalloc(1, sizeof(struct symbols));
}

struct symbols *symbols_new_recorded(const char *symfs)
{
	struct symbols *symbols = symbols_new();

	symbols->modules.recorded = true;
	symbols->modules.symfs = symfs;
	return symbols;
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
	kallsyms_free(&symbols->kallsyms);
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

const char *symbols_variable(struct symbols *symbols, const struct location *location)
{
	const struct module *module =
		modules_get(&symbols->modules, location->pid, location->mapping, FOR_VARIABLES);
	uint64_t address = location->address;
	const char *name;

	if (!module || !module_data_address(module, location->mapping, &address))
		return NULL;
	name = names_find(&module->names, address);
	arena_reset(&symbols->answer);
	return name ? readable_name(&symbols->answer, name) : NULL;
}
