/* Finds the file behind a mapping, even if it is deleted or in another mount namespace. */
#pragma once

#include "common/model/event.h"
#include "common/symbols/image.h"

/* The file, or "[vdso]", that has the mapping's symbols; NULL for anonymous memory. */
const char *locate_name(const struct mapping *mapping, enum purpose purpose);
bool locate_binary(struct foreign *file, int pid, const struct mapping *mapping, const char *name);
