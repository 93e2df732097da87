/*
 * The table `result`: findings, doubts and top functions. Each has its own times, which stay true
 * when periods are summed, so the verdict of any span follows from them.
 */
#pragma once

#include "common/history/identities.h"
#include "common/table/builder.h"
#include "common/table/past.h"

struct results {
	VEC(struct past_result) list;
	struct arena *text;
};

/* Of one interval. They point into the table, and have no times yet. */
void results_gather(struct results *results, const struct snapshot *snapshot,
		    const struct table *findings, struct table_builder *builder);
void results_store(struct database *database, const struct results *results);
/*
 * Those that overlap `span`, summed by key. With `by_time`, each time that a finding came stays
 * apart. `earliest_ns` is the start of the first period that overlaps it.
 */
void results_load(struct results *results, struct database *database, struct period span,
		  uint64_t earliest_ns, const struct scoped_services *services, bool by_time);
/* As history_find_finding(). Returns 0 if there is none. */
uint64_t results_find_start(struct database *database, uint64_t time_ns, enum bearing direction,
			    const struct scoped_services *services);
/* As history_find_worst(); 0 if there is none. */
uint64_t results_find_worst(struct database *database, struct period span,
			    const struct scoped_services *services);
