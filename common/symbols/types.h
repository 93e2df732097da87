/* What DWARF's types say of the bytes at an offset. A type whose `addr` is NULL is none. */
#pragma once

#include "common/symbols/symbols.h"
#include "common/util/arena.h"

#include <elfutils/libdw.h>

/* At `offset`, plus an unknown multiple of `stride`, from the start of a `type`. */
struct typed_place {
	Dwarf_Die type;
	int64_t offset, stride;
	bool repeats; /* It came from a pointer, so there may be an array of them. */
};

/* Of a variable or a member. */
Dwarf_Die type_of(Dwarf_Die *die);
/* 0 if it is unknown. */
uint64_t type_size(Dwarf_Die type);
/* What the pointer at that place points to. None for void and char, which may stand for anything.
 */
Dwarf_Die type_pointed_to(struct typed_place place);
/* Fills `field` as far as that is sure, and returns the type that it names. */
Dwarf_Die type_find_field(struct typed_place place, struct arena *text, struct data_field *field);
/* A struct's members, by rising offset. Returns how many, which is at most `most`. */
size_t type_list_members(Dwarf_Die type, struct data_field *members, size_t most);
