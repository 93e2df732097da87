#include "common/symbols/lines.h"

#include "common/symbols/spans.h"
#include "common/symbols/types.h"

#include <dwarf.h>
#include <limits.h>

#define NESTING_LIMIT 256
/* Ranges in one index. Entries can share a long list, so the file's size does not bound them. */
#define RANGE_LIMIT ((size_t)4 << 20)
#define MOST_ROWS_BACK 32
#define LIBDW_BYTES_PER_LINE 64

/* A function's code, or a copy of it inlined into `caller`. */
struct inline_scope {
	Dwarf_Die die;
	size_t caller;
};

struct compile_unit {
	Dwarf_Die die;
	bool indexed;
	VEC(struct inline_scope) scopes; /* Callers come first, so the innermost wins in `spans`. */
	struct spans spans;
};

struct lines {
	VEC(struct compile_unit) units;
	struct spans spans;
	size_t bytes;
};

static bool add_ranges(struct spans *spans, Dwarf_Die *die, size_t value)
{
	const size_t before = spans->list.count;
	Dwarf_Addr base, start, end;
	ptrdiff_t at = 0;

	while (spans->list.count < RANGE_LIMIT &&
	       (at = dwarf_ranges(die, at, &base, &start, &end)) > 0)
		if (start) /* Linkers leave discarded code at 0. */
			spans_add(spans, start, end, value);
	return spans->list.count > before;
}

/* By the units' own ranges, because clang and rustc may write no .debug_aranges. */
struct lines *lines_new(Dwarf *dwarf)
{
	struct lines *lines = xcalloc(1, sizeof(*lines));
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	/* Asking for the sub-DIE would have libdw open split DWARF files, unchecked. */
	while (dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0)
		if (die.cu && add_ranges(&lines->spans, &die, lines->units.count))
			vec_add(&lines->units, (struct compile_unit){ .die = die });
	spans_seal(&lines->spans);
	lines->bytes =
		spans_bytes(&lines->spans) + lines->units.capacity * sizeof(struct compile_unit);
	return lines;
}

void lines_free(struct lines *lines)
{
	if (!lines)
		return;
	vec_each(unit, &lines->units) {
		vec_free(&unit->scopes);
		spans_free(&unit->spans);
	}
	vec_free(&lines->units);
	spans_free(&lines->spans);
	free(lines);
}

/* Returns the scope that the entry's children are in. */
static size_t add_scope(struct compile_unit *unit, struct inline_scope scope)
{
	const int tag = dwarf_tag(&scope.die);

	if (tag == DW_TAG_subprogram)
		scope.caller = NO_SPAN;
	else if (tag != DW_TAG_inlined_subroutine)
		return scope.caller;
	if (!add_ranges(&unit->spans, &scope.die, unit->scopes.count))
		return scope.caller;
	vec_add(&unit->scopes, scope);
	return unit->scopes.count - 1;
}

static void index_unit(struct lines *lines, struct compile_unit *unit)
{
	struct inline_scope path[NESTING_LIMIT] = { { .caller = NO_SPAN } };
	int depth = dwarf_child(&unit->die, &path[0].die) == 0 ? 0 : -1;
	const char *reached = unit->die.addr;
	Dwarf_Lines *table;
	size_t rows = 0;

	/* Damaged sibling links could lead over the same entries again and again. */
	while (depth >= 0 && (const char *)path[depth].die.addr > reached) {
		const size_t inside = add_scope(unit, path[depth]);

		reached = path[depth].die.addr;
		if (depth + 1 < NESTING_LIMIT &&
		    dwarf_child(&path[depth].die, &path[depth + 1].die) == 0) {
			path[++depth].caller = inside;
			continue;
		}
		while (depth >= 0 && dwarf_siblingof(&path[depth].die, &path[depth].die) != 0)
			depth--;
	}
	spans_seal(&unit->spans);
	unit->indexed = true;
	dwarf_getsrclines(&unit->die, &table, &rows);
	lines->bytes += spans_bytes(&unit->spans) +
			unit->scopes.capacity * sizeof(struct inline_scope) +
			rows * LIBDW_BYTES_PER_LINE;
}

static const char *function_name(Dwarf_Die *die)
{
	static const unsigned int sources[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name,
						DW_AT_name };
	const char *name = NULL;
	Dwarf_Attribute attribute;

	for (size_t i = 0; !name && i < ARRAY_SIZE(sources); i++)
		name = dwarf_formstring(dwarf_attr_integrate(die, sources[i], &attribute));
	return name;
}

static struct source_line call_site(struct compile_unit *unit, Dwarf_Die *inlined)
{
	struct source_line site = { 0 };
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word number;

	if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &number) == 0 &&
	    dwarf_getsrcfiles(&unit->die, &files, NULL) == 0)
		site.file = dwarf_filesrc(files, number, NULL, NULL);
	if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &number) == 0 &&
	    number <= INT_MAX)
		site.line = (int)number;
	return site;
}

static struct compile_unit *find_unit(struct lines *lines, uint64_t address)
{
	const size_t at = spans_find(&lines->spans, address);

	if (at == NO_SPAN)
		return NULL;
	if (!lines->units.items[at].indexed)
		index_unit(lines, &lines->units.items[at]);
	return &lines->units.items[at];
}

bool lines_find_function(struct lines *lines, uint64_t address, Dwarf_Die *function)
{
	const struct compile_unit *unit = find_unit(lines, address);
	size_t at = unit ? spans_find(&unit->spans, address) : NO_SPAN;

	if (at == NO_SPAN)
		return false;
	while (unit->scopes.items[at].caller != NO_SPAN)
		at = unit->scopes.items[at].caller;
	*function = unit->scopes.items[at].die;
	return true;
}

/* LLVM gives line 0 to code that it has merged or moved. That gets the last line before it in its
 * scope. */
static Dwarf_Line *find_row(struct compile_unit *unit, uint64_t address)
{
	const size_t scope = spans_find(&unit->spans, address);
	Dwarf_Line *first = dwarf_getsrc_die(&unit->die, address), *row = first;
	int line = 0;

	for (int i = 0; row && i < MOST_ROWS_BACK; i++) {
		if (dwarf_lineno(row, &line) == 0 && line &&
		    spans_find(&unit->spans, address) == scope)
			return row;
		row = dwarf_lineaddr(row, &address) ? NULL
						    : dwarf_getsrc_die(&unit->die, --address);
	}
	return first;
}

static void take_declaration(struct source_line *place, Dwarf_Die *entry)
{
	const char *file = entry_file(entry);
	Dwarf_Attribute attribute;
	Dwarf_Word line;

	if (file &&
	    dwarf_formudata(dwarf_attr_integrate(entry, DW_AT_decl_line, &attribute), &line) == 0 &&
	    line <= INT_MAX) {
		place->file = file;
		place->line = (int)line;
	}
}

size_t lines_find(struct lines *lines, uint64_t address, struct source_line *found, size_t most,
		  bool *complete)
{
	struct compile_unit *unit = find_unit(lines, address);
	struct source_line place = { 0 };
	Dwarf_Attribute attribute;
	size_t at, count = 0;
	Dwarf_Line *row;

	if (!unit)
		return 0;
	row = find_row(unit, address);
	if (row) {
		place.file = dwarf_linesrc(row, NULL, NULL);
		dwarf_lineno(row, &place.line);
		place.line = MAX(place.line, 0);
		place.folder = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute));
	}

	at = spans_find(&unit->spans, address);
	if (at == NO_SPAN && place.file)
		found[count++] = place;
	while (at != NO_SPAN && count < most) {
		struct inline_scope *scope = &unit->scopes.items[at];

		if (place.file && !place.line)
			take_declaration(&place, &scope->die);
		place.function = function_name(&scope->die);
		found[count++] = place;
		place = call_site(unit, &scope->die);
		at = scope->caller;
	}
	if (at != NO_SPAN)
		*complete = false;
	return count;
}

bool lines_is_declared(struct lines *lines, uint64_t address, Dwarf_Die function,
		       Dwarf_Die variable)
{
	struct compile_unit *unit = find_unit(lines, address);
	size_t at = unit ? spans_find(&unit->spans, address) : NO_SPAN, callee = NO_SPAN;
	struct source_line place = { 0 }, declared = { 0 };
	bool complete;

	while (at != NO_SPAN && unit->scopes.items[at].die.addr != function.addr) {
		callee = at;
		at = unit->scopes.items[at].caller;
	}
	if (at == NO_SPAN)
		return false;
	if (callee == NO_SPAN)
		lines_find(lines, address, &place, 1, &complete);
	else
		place = call_site(unit, &unit->scopes.items[callee].die);
	take_declaration(&declared, &variable);
	return dwarf_tag(&variable) != DW_TAG_variable || place.line >= declared.line ||
	       (place.file && strcmp(place.file, declared.file) != 0);
}

size_t lines_bytes(const struct lines *lines)
{
	return lines ? lines->bytes : 0;
}
