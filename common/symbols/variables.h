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
	Dwarf_Die entry,
		function; /* The variable, and the function that declares it, maybe inlined. */
	int depth;	  /* Of its scope. */
	/* Its function is inlined and returns a pointer, as xmalloc() does. */
	bool of_wrapper;
	/* A compiler may keep the words of a struct apart. Then this is the one at `piece` bytes.
	 */
	bool in_pieces;
	int64_t piece;
	bool is_target; /* In a register's place: the variable itself is where that points. */
};

struct variable_locations {
	VEC(struct variable_location) list;
	VEC(Dwarf_Die) commons; /* Of a file: the COMMON blocks. */
};

/* Each appends. The first takes in the functions that are inlined there. */
void variables_of_function(struct variable_locations *found, Dwarf_Die function);
/*
 * Without those of the system's headers, but with all pieces, and with pointers to no known type.
 * Each variable is also listed once with an empty range, since it may be nowhere.
 */
void variables_of_user(struct variable_locations *found, Dwarf_Die function, int stack_pointer);
void variables_of_file(struct variable_locations *found, Dwarf *dwarf);

/* Of one in memory. If that is unknown, as for an array's descriptor, it is that of a pointer. */
uint64_t variable_size(const struct variable_location *variable);
/* NULL if it has none in the source. */
const char *variable_name(const struct variable_location *variable);
/*
 * The member at an offset of the COMMON block with that symbol and size, with its own offset. It
 * has no type if there is none. The members are laid out here, since DWARF may not say where they
 * are.
 */
struct variable_location variables_in_common(const struct variable_locations *globals,
					     const char *symbol, uint64_t size, uint64_t offset);
