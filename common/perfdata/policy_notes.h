/* A service's constraints as notes. See docs/recordings.md. */
#pragma once

#include "common/perfdata/note_parts.h"
#include "common/sys/constraints.h"

/* One "policies" note for each process that was read, each followed by its "bindings" notes. */
void policy_notes_write(const struct note_writer *writer, const struct constraints *service);
/* Adds one of those to `*service`, which starts as NULL and which the caller frees. */
void policy_notes_read(struct constraints **service, json_object *note);
