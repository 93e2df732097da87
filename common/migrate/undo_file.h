/* The bytes of the journal: a record for each change, which is valid only in the boot that wrote
 * it. */
#pragma once

#include "common/migrate/undo_log.h"

/* `boot` is any number that differs from one boot to the next. */
void undo_file_put(FILE *out, const struct change *change, uint64_t boot);
/* Adds the changes up to the first record that is torn, or is of another boot or format. */
void undo_file_parse(struct changes *changes, const char *bytes, size_t size, uint64_t boot);
