/* The top of the screen: the source, a bar for each node, the sample counts and the notes. */
#pragma once

#include "common/table/table.h"
#include "common/ui/terminal.h"

/*
 * `nodes` is the table of view_nodes; `state` goes in the corner. So many lines below the title are
 * `taken`. Without `all_notes` it leaves out the background ones, and `notes_left` counts those not
 * shown. Returns the lines used.
 */
int header_draw(const struct terminal *terminal, const struct table *nodes, int taken,
		const char *state, bool all_notes, size_t *notes_left);
