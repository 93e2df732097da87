/* Which views and columns Prometheus gets, and under what names. Dashboards depend on these. */
#pragma once

#include "common/model/snapshot.h"
#include "common/table/view.h"

#define SUBJECT_LABELS 2
/* The label of the series that sums what has none of its own. */
#define METRICS_REST "[other]"

/* What a view's series are about. */
struct metric_subject {
	const struct view *view;
	const char *name;		       /* Its metrics start with numatop_NAME_. */
	enum column_id labels[SUBJECT_LABELS]; /* Named by their keys; COL_NONE for none. */
	bool capped;			       /* Nothing else bounds its rows. */
};

enum metric_kind {
	METRIC_OF_SUMS,	   /* Where rows are merged, it is read from their summed samples. */
	METRIC_ADDITIVE,   /* There, it is the sum of theirs. */
	METRIC_OF_ONE_ROW, /* There, it is left out. */
	METRIC_OF_MACHINE, /* Every row has the same, which is exported once as
			      numatop_machine_NAME. */
};

struct metric {
	const char *name; /* NULL if the column is not exported. */
	double scale;	  /* From the column's unit to the base unit. */
	bool per_second;
	const char *help; /* Where the column's own does not fit. */
	enum metric_kind kind;
};

/* NULL if the view is not exported. */
const struct metric_subject *metrics_subject(const struct view *view);
const struct metric *metrics_of_column(enum column_id id);

/* Text as it may stand between a label's quotes. The caller frees it. */
char *metrics_label_value(const char *text);
/* Names are without their "numatop_". Each of the labels follows a comma, and `source` is added. */
void metrics_put_family(FILE *out, const char *name, const char *type, const char *help);
void metrics_put_sample(FILE *out, const char *name, const struct origin *origin,
			const char *labels, double number);
/* The time at which the interval ended, by which a reader can tell stale metrics. */
void metrics_put_end(FILE *out, const struct snapshot *snapshot);
