#include "common/symbols/types.h"

#include "common/symbols/system.h"
#include "common/util/text.h"

#include <dwarf.h>

/* Damaged DWARF can lead round in circles. */
#define NESTING_LIMIT 16
#define MEMBERS_LIMIT 4096
#define SIZE_LIMIT (UINT64_C(1) << 47)
#define NAME_LENGTH 256

static const Dwarf_Die none = { 0 };

/* The way down from a type to the scalar at a place in it. */
struct descent {
	struct typed_place at;
	Dwarf_Die outer; /* The first struct on the way. */
	int64_t offset;	 /* In that. */
	const char *names[NESTING_LIMIT];
	size_t depth;
	bool to_holder; /* It ends at a container, too. */
	bool indexed;	/* The last step was into an array. */
};

Dwarf_Die type_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Die type;

	return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), &type) ? type
											   : none;
}

static Dwarf_Die peel(Dwarf_Die type)
{
	return type.addr && dwarf_peel_type(&type, &type) == 0 ? type : none;
}

static int tag_of(Dwarf_Die type)
{
	type = peel(type);
	return type.addr ? dwarf_tag(&type) : 0;
}

static bool is_struct(int tag)
{
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type;
}

bool type_is_pointer(Dwarf_Die type)
{
	const int tag = tag_of(type);

	return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
	       tag == DW_TAG_rvalue_reference_type;
}

const char *entry_file(Dwarf_Die *entry)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word number;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(entry, DW_AT_decl_file, &attribute), &number) ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, number, NULL, NULL);
}

bool entry_is_of_system(Dwarf_Die *entry)
{
	return system_has_source(entry_file(entry));
}

bool entry_is_fortran(Dwarf_Die *entry)
{
	Dwarf_Die unit;
	const int language = dwarf_diecu(entry, &unit, NULL, NULL) ? dwarf_srclang(&unit) : 0;

	return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
	       language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
	       language == DW_LANG_Fortran08;
}

static bool is_descriptor(Dwarf_Die type)
{
	type = peel(type);
	return type.addr && dwarf_hasattr(&type, DW_AT_data_location);
}

/* rustc does not say where a type is declared. */
static bool is_container(Dwarf_Die type)
{
	static const char *const of_rust[] = { "Vec<",	   "VecDeque<", "HashMap<",
					       "HashSet<", "BTreeMap<", "Arc<",
					       "alloc::",  "&",		NULL };

	type = peel(type);
	return is_struct(tag_of(type)) &&
	       (entry_is_of_system(&type) || text_starts_any(dwarf_diename(&type), of_rust));
}

uint64_t type_size(Dwarf_Die type)
{
	Dwarf_Word size;

	return type.addr && dwarf_aggregate_size(&type, &size) == 0 && size < SIZE_LIMIT ? size : 0;
}

/* Bit-fields share their bytes, so an address does not tell them apart. They have none here. */
static bool offset_of(Dwarf_Die *member, int64_t *offset)
{
	Dwarf_Attribute attribute;
	Dwarf_Word word;

	if ((dwarf_tag(member) != DW_TAG_member && dwarf_tag(member) != DW_TAG_inheritance) ||
	    dwarf_hasattr(member, DW_AT_bit_size) ||
	    dwarf_formudata(dwarf_attr(member, DW_AT_data_member_location, &attribute), &word) ||
	    word >= SIZE_LIMIT)
		return false;
	*offset = (int64_t)word;
	return true;
}

/* Of two that hold the offset, as with an empty base class, the later one is the real one. */
static Dwarf_Die find_member(Dwarf_Die type, int64_t wanted, int64_t *start)
{
	Dwarf_Die member, found = none;
	int more = dwarf_child(&type, &member);

	for (int i = 0; more == 0 && i < MEMBERS_LIMIT;
	     i++, more = dwarf_siblingof(&member, &member)) {
		const Dwarf_Die its = type_of(&member);
		int64_t offset;

		if (offset_of(&member, &offset) && offset <= wanted &&
		    ((uint64_t)(wanted - offset) < type_size(its) ||
		     (!type_size(its) && tag_of(its) == DW_TAG_array_type))) {
			found = member;
			*start = offset;
		}
	}
	return found;
}

/* Whole elements make no difference to the field. */
static void fold_elements(struct typed_place *place, int64_t size)
{
	place->offset = (place->offset % size + size) % size;
	if (place->stride % size == 0)
		place->stride = 0;
}

static bool enter_array(struct descent *descent, Dwarf_Die array)
{
	const Dwarf_Die element = type_of(&array);
	const int64_t size = (int64_t)type_size(element);

	/* With an unknown index, an offset near the end may be that of next[i - 1]. */
	if (!size || (descent->at.stride && descent->at.offset >= size && type_size(array) &&
		      descent->at.offset >= (int64_t)type_size(array) / 2))
		return false;
	descent->at.type = element;
	descent->indexed = true;
	fold_elements(&descent->at, size);
	if (descent->depth && is_struct(tag_of(element)))
		descent->names[descent->depth++] = "[]";
	return true;
}

static bool enter_struct(struct descent *descent, Dwarf_Die type)
{
	int64_t start = 0;
	Dwarf_Die member = find_member(type, descent->at.offset, &start);

	if (!descent->outer.addr)
		descent->outer = descent->at.type;
	if (!member.addr)
		return false;
	if (dwarf_diename(&member))
		descent->names[descent->depth++] = dwarf_diename(&member);
	descent->indexed = false;
	descent->offset += start;
	descent->at.offset -= start;
	descent->at.type = type_of(&member);
	return true;
}

/*
 * Returns whether it ended at a scalar or a union. Just past the end of a struct there may be the
 * next one, or data of another type; only a stride of whole structs that reaches further tells
 * which.
 */
static bool descend(struct descent *descent)
{
	struct typed_place *at = &descent->at;
	const int64_t size = (int64_t)type_size(at->type);
	int64_t start;

	if (!size)
		return descent->to_holder && is_descriptor(at->type);
	/* A struct that ends in a flexible array does not repeat. */
	if (is_struct(tag_of(at->type)) && find_member(peel(at->type), size, &start).addr)
		at->repeats = false;
	if (at->repeats && at->stride % size == 0 &&
	    (!is_struct(tag_of(at->type)) || llabs(at->offset) < llabs(at->stride)))
		fold_elements(at, size);
	if (at->offset < 0 || (at->offset >= size && !is_struct(tag_of(at->type))))
		return false;
	for (int i = 0; i < NESTING_LIMIT; i++) {
		const int tag = tag_of(at->type);

		if (descent->to_holder && (is_descriptor(at->type) || is_container(at->type)))
			return !at->stride;
		if (tag != DW_TAG_array_type && !is_struct(tag))
			return tag && !at->stride;
		if (is_struct(tag) ? !enter_struct(descent, peel(at->type))
				   : !enter_array(descent, peel(at->type)))
			return false;
	}
	return false;
}

Dwarf_Die type_pointed_to(struct typed_place place)
{
	struct descent descent = { place };
	Dwarf_Die pointer, target;

	if (!descend(&descent) || descent.at.offset || !type_is_pointer(descent.at.type))
		return none;
	pointer = peel(descent.at.type);
	target = type_of(&pointer);
	return type_size(target) > 1 ? target : none;
}

/* A struct without a name goes by that of its typedef. */
static const char *name_type(Dwarf_Die type, struct arena *text)
{
	Dwarf_Die bare = peel(type);
	const int tag = dwarf_tag(&bare);
	const char *keyword = tag == DW_TAG_class_type ? "class " : "struct ";

	if (tag == DW_TAG_pointer_type)
		return "pointer";
	if (!is_struct(tag))
		keyword = tag == DW_TAG_union_type ? "union " : "";
	if (dwarf_diename(&bare))
		return arena_printf(text, "%s%.*s", keyword, NAME_LENGTH, dwarf_diename(&bare));
	for (int i = 0; i < NESTING_LIMIT && type.addr; i++, type = type_of(&type))
		if (dwarf_diename(&type))
			return arena_printf(text, "%.*s", NAME_LENGTH, dwarf_diename(&type));
	return arena_printf(text, "%s{...}", keyword);
}

static const char *join_names(const struct descent *descent, const char *separator,
			      struct arena *text)
{
	AUTO_FREE char *path = NULL;
	struct membuf buffer;
	FILE *out = membuf_open(&buffer);

	for (size_t i = 0; i < descent->depth; i++)
		fprintf(out, "%s%.*s", i && *descent->names[i] != '[' ? separator : "", NAME_LENGTH,
			descent->names[i]);
	path = membuf_close(&buffer);
	return *path ? arena_text(text, path) : NULL;
}

Dwarf_Die type_find_field(struct typed_place place, struct arena *text, struct data_field *field)
{
	struct descent descent = { place };
	const bool whole = descend(&descent);
	const Dwarf_Die named = descent.outer.addr ? descent.outer : descent.at.type;

	*field = (struct data_field){ 0 };
	/* Without a stride, the way is right as far as it went. */
	if (!whole && (descent.at.stride || !descent.depth))
		return none;
	*field = (struct data_field){ name_type(named, text), join_names(&descent, ".", text),
				      (uint64_t)descent.offset, type_size(descent.at.type) };
	return named;
}

static bool find_holder(struct descent *descent)
{
	const struct typed_place *at = &descent->at;

	descent->to_holder = true;
	if (!descend(descent))
		return false;
	if (is_container(at->type))
		return (uint64_t)at->offset < type_size(at->type);
	return !at->offset && (type_is_pointer(at->type) || is_descriptor(at->type));
}

const char *type_name_holder(struct typed_place place, struct arena *text, bool *in_container)
{
	struct descent descent = { place };
	const char *separator, *members, *name = place.name;

	if (!find_holder(&descent))
		return NULL;
	*in_container = is_container(descent.at.type);
	separator = entry_is_fortran(&place.type) ? "%" : ".";
	members = join_names(&descent, separator, text);
	if (members && (place.repeats || !name))
		name = members;
	else if (!name || strcmp(name, "this") == 0)
		return NULL;
	else if (members)
		name = arena_printf(text, "%.*s%s%s%s", NAME_LENGTH, name,
				    is_struct(tag_of(place.type)) ? "" : "[]", separator, members);
	else if (place.repeats && (place.stride || place.offset != descent.at.offset))
		descent.indexed = true;
	else if (place.repeats && type_is_pointer(place.type))
		name = arena_printf(text, "*%.*s", NAME_LENGTH, name);
	return arena_printf(text, "%.*s%s", NAME_LENGTH, name,
			    descent.indexed && !(members && strchr(members, 0)[-1] == ']') ? "[]"
											   : "");
}

const char *type_holder_word(struct typed_place place)
{
	struct descent descent = { place };

	if (!find_holder(&descent) || descent.indexed)
		return NULL;
	if (descent.depth)
		return descent.names[descent.depth - 1];
	return place.repeats && type_is_pointer(place.type) ? NULL : place.name;
}

static int compare_offsets(const void *left, const void *right)
{
	const struct data_field *a = left, *b = right;

	return COMPARE(a->offset, b->offset) ?: COMPARE(a->size, b->size);
}

size_t type_list_members(Dwarf_Die type, struct data_field *members, size_t most)
{
	Dwarf_Die member, bare = peel(type);
	int more = is_struct(tag_of(type)) ? dwarf_child(&bare, &member) : -1;
	size_t count = 0;

	for (int i = 0; more == 0 && i < MEMBERS_LIMIT && count < most;
	     i++, more = dwarf_siblingof(&member, &member)) {
		Dwarf_Die its = type_of(&member);
		const char *name = dwarf_diename(&member);
		int64_t offset;

		/* A base class has only its type's name. */
		if (offset_of(&member, &offset) && its.addr)
			members[count++] = (struct data_field){ NULL, name ?: dwarf_diename(&its),
								(uint64_t)offset, type_size(its) };
	}
	qsort(members, count, sizeof(*members), compare_offsets);
	return count;
}
