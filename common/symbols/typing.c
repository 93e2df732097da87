#include "common/symbols/typing.h"

#include "common/symbols/flow.h"
#include "common/util/intmap.h"

#include <unistd.h>

#define CODE_LIMIT ((size_t)256 << 20)
#define STEPS_LIMIT 32768
#define PARTS_LIMIT 16

struct code_segment {
	uint64_t address;
	size_t size;
	uint8_t *bytes;
};

struct typing {
	bool fixed;
	VEC(struct code_segment) code;
	size_t code_bytes;
	struct variable_locations globals;
	struct spans global_spans;
	struct intmap done;   /* The functions, by their entries in the DWARF. */
	struct intmap places; /* By the address of the instruction; only those with a type. */
	struct intmap calls;  /* Of struct call_sites, by the function's entry in the DWARF. */
	size_t call_bytes;
	struct arena memory;
};

struct typing *typing_new(Dwarf *dwarf, const struct foreign *file, const GElf_Phdr *segments,
			  size_t count, bool fixed)
{
	struct typing *typing = xcalloc(1, sizeof(*typing));

	*typing = (struct typing){ fixed };
	for (const GElf_Phdr *segment = segments; segment < segments + count; segment++) {
		struct code_segment code = { segment->p_vaddr };
		const size_t size = MIN(segment->p_filesz, (size_t)file->status.st_size);
		ssize_t got;

		if (!(segment->p_flags & PF_X) || size > CODE_LIMIT - typing->code_bytes)
			continue;
		code.bytes = xreallocarray(NULL, size, 1);
		got = pread(file->fd, code.bytes, size, (off_t)segment->p_offset);
		code.size = (size_t)MAX(got, 0);
		typing->code_bytes += size;
		vec_add(&typing->code, code);
	}
	variables_of_file(&typing->globals, dwarf);
	vec_each(global, &typing->globals.list)
		spans_add(&typing->global_spans, (uint64_t)global->offset,
			  (uint64_t)global->offset + variable_size(global),
			  (size_t)(global - typing->globals.list.items));
	spans_seal(&typing->global_spans);
	return typing;
}

static void free_calls(void *object)
{
	struct call_sites *sites = object;

	vec_free(&sites->list);
	free(sites);
}

void typing_free(struct typing *typing)
{
	if (!typing)
		return;
	vec_each(code, &typing->code)
		free(code->bytes);
	vec_free(&typing->code);
	vec_free(&typing->globals.list);
	vec_free(&typing->globals.commons);
	spans_free(&typing->global_spans);
	intmap_clear(&typing->done, NULL);
	intmap_clear(&typing->places, NULL);
	intmap_clear(&typing->calls, free_calls);
	arena_free(&typing->memory);
	free(typing);
}

size_t typing_bytes(const struct typing *typing)
{
	return typing ? typing->code_bytes + typing->call_bytes + 2 * typing->memory.total +
				typing->globals.list.capacity * sizeof(struct variable_location)
		      : 0;
}

/* Returns false unless all of it could be read. */
static bool read_part(const struct typing *typing, struct flow_input *input, uint64_t at,
		      uint64_t end)
{
	vec_each(code, &typing->code) {
		struct step step;

		while (at < end && at - code->address < code->size &&
		       input->steps.count < STEPS_LIMIT &&
		       input->reader->read(code->bytes + (at - code->address),
					   code->size - (at - code->address), at, &step)) {
			vec_add(&input->steps, step);
			at += step.length;
		}
	}
	return at >= end;
}

/* A compiler can move a function's cold code elsewhere. The entry is in the first part. */
static bool read_function(const struct typing *typing, struct flow_input *input,
			  Dwarf_Die *function)
{
	Dwarf_Addr base, start, end;
	int parts = 0;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &start, &end)) > 0;) {
		if (!parts)
			input->entry = start;
		if (++parts > PARTS_LIMIT || !read_part(typing, input, start, end))
			return false;
	}
	vec_sort_by(&input->steps, address);
	return input->steps.count;
}

static struct flow_input input_of(const struct typing *typing, const struct step_reader *reader)
{
	return (struct flow_input){ reader, .fixed = typing->fixed, .globals = &typing->globals,
				    .global_spans = &typing->global_spans };
}

static void work_out(struct typing *typing, const struct step_reader *reader, Dwarf_Die function)
{
	AUTO_FREE struct variable_locations locals = { 0 };
	struct flow_input input = input_of(typing, reader);
	AUTO_FREE struct typed_place *places = NULL;

	if (read_function(typing, &input, &function)) {
		variables_of_function(&locals, function);
		input.locals = &locals;
		places = flow_find_places(&input);
	}
	for (size_t i = 0; places && i < input.steps.count; i++)
		if (places[i].type.addr)
			intmap_put(&typing->places, input.steps.items[i].address,
				   arena_copy(&typing->memory, &places[i], sizeof(*places)));
	vec_free(&input.steps);
}

struct typed_place typing_find(struct typing *typing, struct lines *lines,
			       const struct step_reader *reader, uint64_t address)
{
	const struct typed_place *place;
	Dwarf_Die function;

	if (lines_find_function(lines, address, &function) &&
	    intmap_add(&typing->done, (uintptr_t)function.addr))
		work_out(typing, reader, function);
	place = intmap_get(&typing->places, address);
	return place ? *place : (struct typed_place){ 0 };
}

const struct call_site *typing_find_call(struct typing *typing, struct lines *lines,
					 const struct step_reader *reader, uint64_t address)
{
	struct call_sites *sites;
	Dwarf_Die function;
	size_t at;

	if (!lines_find_function(lines, address, &function))
		return NULL;
	sites = intmap_get(&typing->calls, (uintptr_t)function.addr);
	if (!sites) {
		struct flow_input input = input_of(typing, reader);

		sites = intmap_obtain(&typing->calls, (uintptr_t)function.addr, sizeof(*sites),
				      NULL);
		if (read_function(typing, &input, &function))
			calls_find(sites, &input, lines, function, &typing->memory);
		typing->call_bytes += sites->list.capacity * sizeof(struct call_site);
		vec_free(&input.steps);
	}
	at = vec_lower_bound(site, &sites->list, site->end <= address);
	return at < sites->list.count && sites->list.items[at].start <= address
		       ? &sites->list.items[at]
		       : NULL;
}

const struct variable_locations *typing_globals(const struct typing *typing)
{
	return &typing->globals;
}
