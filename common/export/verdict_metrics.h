/* The metrics that alerts go by: the verdict, the findings, and what numatop cannot see. */
#pragma once

#include "common/advice/advise.h"
#include "common/export/roster.h"
#include "common/table/table.h"

struct exported_finding {
	uint64_t service; /* Its key in the roster, or 0 for the machine. */
	const char *cause;
	double lost_cores; /* NAN if not measured. */
};

/* It starts zeroed, but for what the roster needs. */
struct verdict_metrics {
	struct roster roster;
	enum verdict verdict;
	unsigned int reasons, blindness;
	VEC(struct exported_finding) findings;
};

/* Takes each interval's table of view_advice. */
void verdict_metrics_update(struct verdict_metrics *metrics, const struct table *table);
void verdict_metrics_print(FILE *out, const struct verdict_metrics *metrics,
			   const struct snapshot *snapshot);
/* What is served in place of all metrics: at the start, or once sampling has stalled. */
void verdict_metrics_print_unknown(FILE *out, const struct origin *origin, bool stalled);
/* For --check: the verdict and the findings of this one table. */
void verdict_metrics_print_check(FILE *out, const struct table *table);
void verdict_metrics_free(struct verdict_metrics *metrics);
