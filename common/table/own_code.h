/* What the call chain of an allocation or a touch says in the user's own words. */
#pragma once

#include "common/table/sites.h"

/* In the C or C++ library, an allocator or the like. */
bool site_is_of_system(const struct site *site);
bool site_is_fortran(const struct site *site);
/*
 * Replaces the list by the sites of one of the objects' stacks, the innermost first. Those of the
 * system are left out, unless there are no others.
 */
void own_sites(struct sites *sites, const struct table *table, const struct snap_task *process,
	       uint32_t stack);
/* The variable or member that an allocation's block goes to, or NULL. It overwrites `sites`. */
const char *own_variable(struct sites *sites, const struct table *table,
			 const struct snap_task *process, uint32_t stack);
/* Whether those two may ask about the call in a frame of that stack. */
bool own_code_asks(const struct snapshot *snapshot, uint32_t stack, uint32_t frame, bool allocates);
