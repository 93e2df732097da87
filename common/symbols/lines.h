/* Files, lines and inlined functions from DWARF. A unit is indexed when it is first asked for. */
#pragma once

#include "common/symbols/symbols.h"

#include <elfutils/libdw.h>

struct lines;

struct lines *lines_new(Dwarf *dwarf);
void lines_free(struct lines *lines);
/* As symbols_code(), with mangled names. `complete` is cleared if `most` cut the list short. */
size_t lines_find(struct lines *lines, uint64_t address, struct source_line *found, size_t most,
		  bool *complete);
/* The function that holds the code, and into which any others there are inlined. */
bool lines_find_function(struct lines *lines, uint64_t address, Dwarf_Die *function);
/* Whether the code is in that function, which may be inlined, and not above its variable's line. */
bool lines_is_declared(struct lines *lines, uint64_t address, Dwarf_Die function,
		       Dwarf_Die variable);
/* An estimate of the indexes built so far, here and in libdw. */
size_t lines_bytes(const struct lines *lines);
