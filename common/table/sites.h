/* The frames of a stack, by name. */
#pragma once

#include "common/lookup/question.h"
#include "common/table/table.h"

struct named_site {
	struct site site;
	/* Code without a name counts as one function for each entry in the unwinding tables, or
	 * else for each module; and as one line for each address. */
	uint64_t function, line;
	uint64_t address;
	uint64_t offset; /* Of that in its file, which is the same in any process. */
};

struct sites {
	VEC(struct named_site) list; /* The sampled one first; an inlined function has its own. */
};

/* Replaces the list by the first `frames` frames of a cell's stack. It is never empty. */
void sites_of_cell(struct sites *sites, const struct table *table, const struct cell *cell,
		   size_t frames);
/* The same for one frame. */
void sites_of_frame(struct sites *sites, const struct table *table, const struct snap_task *process,
		    const struct frame *frame);
/* What has been looked up about an address in a process's area; NULL if nothing has yet. */
const struct answer *site_ask(const struct table *table, enum subject subject,
			      const struct snap_task *process, const struct snap_area *area,
			      uint64_t address);
/* Cells with the same key have the same sites, in the same process. */
uint64_t sites_key(const struct table *table, const struct cell *cell);
/* Labels code that has no name by its address, and not by its module alone. */
void site_label_by_address(struct named_site *named, const struct table *table);

/* Says how to get names for the code of a virtual machine such as the JVM, if a row lacks them. */
void sites_explain_runtimes(struct table *table);

extern const enum column_id site_footnote[];
