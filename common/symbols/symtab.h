/* ELF symbol tables. */
#pragma once

#include "common/symbols/image.h"
#include "common/symbols/names.h"

/* Fills `names` with the functions or the variables that have a size, from .symtab or .dynsym. */
void symtab_read(struct names *names, const struct image *image, enum purpose purpose);
