/* An inventory as a series of notes, since one record holds only 64 KiB. See docs/recordings.md. */
#pragma once

#include "common/perfdata/privacy.h"

#include <json-c/json.h>

/* Hands the text of each note to `put`. */
void inventory_notes_write(const struct inventory *inventory, const struct privacy *privacy,
			   void (*put)(void *context, const char *text), void *context);

/*
 * Adds any note to `*partial`, which starts as NULL and which the caller releases. Returns the
 * inventory that the note completes, which is then the caller's; otherwise NULL.
 */
struct inventory *inventory_notes_read(struct inventory **partial, json_object *note);
