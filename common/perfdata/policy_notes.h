/* A service's constraints as notes. See docs/recordings.md. */
#pragma once

#include "common/model/constraints.h"
#include "common/perfdata/note_parts.h"

/* Between "service" and "service_end", each process has a "policies" note and its "bindings". */
void policy_notes_write(const struct note_writer *writer, const struct service_policies *service);
/* Adds one of the inner notes to `*service`, which starts as NULL and which the caller frees. */
void policy_notes_read(struct constraints **service, json_object *note);
