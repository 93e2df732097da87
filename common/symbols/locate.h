/* Finds the file behind a mapping, even if it is deleted or in another mount namespace. */
#pragma once

#include "common/model/event.h"
#include "common/symbols/image.h"

/* The file, or "[vdso]", that has the mapping's symbols; NULL for anonymous memory. */
const char *locate_name(const struct mapping *mapping, enum purpose purpose);
bool locate_binary(struct foreign *file, int pid, const struct mapping *mapping, const char *name);
/*
 * For a recording: a file with the mapping's build-id, under `symfs` or in the usual stores.
 * Without a build-id only a `symfs` that the user gave is trusted. `symfs` may be NULL.
 */
bool locate_by_id(struct foreign *file, const char *symfs, const struct mapping *mapping,
		  const char *name);
/* Leaves the file open. */
struct file_id locate_read_id(const struct foreign *file);
