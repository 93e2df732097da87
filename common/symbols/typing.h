/* The fields and variables that one file's instructions reach. A function is worked out when first
 * asked for. */
#pragma once

#include "common/symbols/calls.h"
#include "common/symbols/foreign.h"
#include "common/symbols/lines.h"
#include "common/symbols/types.h"

#include <gelf.h>

struct typing;

/* It reads the code of these segments from the file. */
struct typing *typing_new(Dwarf *dwarf, const struct foreign *file, const GElf_Phdr *segments,
			  size_t count, bool fixed);
/* Accepts NULL, as does the next. */
void typing_free(struct typing *typing);
size_t typing_bytes(const struct typing *typing);
/* It has no type if that is not known. */
struct typed_place typing_find(struct typing *typing, struct lines *lines,
			       const struct step_reader *reader, uint64_t address);
/* The call that an address is inside, or NULL. */
const struct call_site *typing_find_call(struct typing *typing, struct lines *lines,
					 const struct step_reader *reader, uint64_t address);
const struct variable_locations *typing_globals(const struct typing *typing);
