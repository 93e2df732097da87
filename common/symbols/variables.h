/* Where DWARF says that variables are. */
#pragma once

#include "common/symbols/step.h"
#include "common/symbols/types.h"

enum variable_home {
	HOME_REGISTER, /* The register plus the offset points to a `type`. */
	HOME_MEMORY,   /* It is a `type`, at the register plus the offset. */
	HOME_FRAME,    /* The same, from the stack pointer before the function was called. */
	HOME_STATIC,   /* The same, at that address in the file. */
};

struct variable_location {
	uint64_t from, until; /* The code in which this holds. */
	enum variable_home home;
	int reg;
	int64_t offset;
	Dwarf_Die type;
};

struct variable_locations {
	VEC(struct variable_location) list;
};

/* Each appends. The first takes in the functions that are inlined there. */
void variables_of_function(struct variable_locations *found, Dwarf_Die function);
void variables_of_file(struct variable_locations *found, Dwarf *dwarf);
