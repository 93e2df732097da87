/* What DWARF's types say of the bytes at an offset. A type whose `addr` is NULL is none. */
#pragma once

#include "common/symbols/symbols.h"
#include "common/util/arena.h"

#include <elfutils/libdw.h>

/* At `offset`, plus an unknown multiple of `stride`, from the start of a `type`. */
struct typed_place {
	Dwarf_Die type;
	int64_t offset, stride;
	bool repeats;	  /* It came from a pointer, so there may be an array of them. */
	const char *name; /* Of that pointer, or else of the variable; or NULL. */
};

/* Of a variable or a member. */
Dwarf_Die type_of(Dwarf_Die *die);
/* 0 if it is unknown. */
uint64_t type_size(Dwarf_Die type);
/* What the pointer at that place points to. None for void and char, which may stand for anything.
 */
Dwarf_Die type_pointed_to(struct typed_place place);
/*
 * A holder is what a block of memory can belong to: a pointer, a library's container such as
 * std::vector, or a Fortran array's descriptor. This is the one at a place, as in "grid.cells" or
 * "rows[]"; or NULL. Members that are reached through a pointer go without the pointer's name.
 */
const char *type_name_holder(struct typed_place place, struct arena *text, bool *in_container);
/* Only the last name of that, and NULL for an element of an array. */
const char *type_holder_word(struct typed_place place);
bool type_is_pointer(Dwarf_Die type);
/* The file that an entry is declared in, or NULL. */
const char *entry_file(Dwarf_Die *entry);
/* Whether an entry is declared in a header of the system's. */
bool entry_is_of_system(Dwarf_Die *entry);
bool entry_is_fortran(Dwarf_Die *entry);
/* Fills `field` as far as that is sure, and returns the type that it names. */
Dwarf_Die type_find_field(struct typed_place place, struct arena *text, struct data_field *field);
/* A struct's members, by rising offset. Returns how many, which is at most `most`. */
size_t type_list_members(Dwarf_Die type, struct data_field *members, size_t most);
