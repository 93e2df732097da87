/*
 * Gives views what they say they need beyond a snapshot. A view only reads: whatever lasts from one
 * snapshot to the next, or touches the machine, is done here. One thread makes all of these calls.
 */
#pragma once

#include "common/advice/advise.h"
#include "common/advice/evidence.h"
#include "common/advice/page_usage.h"
#include "common/lookup/lookups.h"
#include "common/table/table.h"

/* The earlier run of a comparison. Its serial numbers are not ours, so it has look-ups of its own.
 */
struct baseline {
	struct snapshot *snapshot;
	struct lookups *lookups;
};

/* It starts zeroed, but for the first four. With no look-ups, nothing is looked up. */
struct table_builder {
	struct lookups *lookups;
	const struct baseline *baseline; /* Or NULL. */
	/* Is given the policies of each complete advice, so that a replay has the same; or NULL. */
	void (*record_policies)(void *annotator, const struct policy_inventory *policies,
				uint64_t until_ns);
	void *annotator;

	struct page_usage pages;
	struct evidence evidence;
	struct policy_inventory policies;
	struct advice advice;
	char *program;
	unsigned int generation; /* Policies that were read in an earlier one are not used. */
};

/* From what is known now. It lasts until the next advice, as does a table that shows it. */
const struct advice *builder_advise(struct table_builder *builder, const struct snapshot *snapshot,
				    const struct query *query);
/* The same for a scope of the caller's, once the policies have been read. */
const struct advice *builder_advise_complete(struct table_builder *builder,
					     const struct snapshot *snapshot,
					     struct advice_scope scope);
/* After a change to the machine: later advice rests on no sample or policy from before it. */
void builder_forget(struct table_builder *builder);
/* Builds a table from what is known now. lookups_fetch() then starts on what it lacked. */
void builder_build(struct table_builder *builder, struct table *table,
		   const struct snapshot *snapshot, const struct query *query);
/* The same, but waits until all is known, or until the look-ups give up. */
void builder_build_complete(struct table_builder *builder, struct table *table,
			    const struct snapshot *snapshot, const struct query *query);
/* Returns false as lookups_free() does. */
bool builder_free(struct table_builder *builder);
